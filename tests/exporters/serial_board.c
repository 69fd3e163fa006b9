/* A board in simavr whose serial port is standard input and output: serial_board CHIP PROGRAM.
 * It sends each line at the port's full speed, and then waits until the board has gone quiet. */
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdio.h>

enum { CYCLES_PER_CHARACTER = 1600, CYCLES_OF_QUIET = 1500000 };

static avr_t *avr;
static avr_cycle_count_t last_output;

static void print(avr_irq_t *irq, uint32_t value, void *unused)
{
    fputc((int)value, stderr);
    last_output = avr->cycle;
}

static void run_for(avr_cycle_count_t cycles)
{
    for (last_output = avr->cycle; avr->cycle < last_output + cycles && avr_run(avr) < cpu_Done;) {
    }
}

int main(int count, char **arguments)
{
    static elf_firmware_t program;
    uint32_t flags = 0;
    elf_read_firmware(arguments[2], &program);
    avr = avr_make_mcu_by_name(arguments[1]);
    avr_init(avr);
    program.frequency = 16000000;
    avr_load_firmware(avr, &program);
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), print, NULL);
    run_for(4 * CYCLES_OF_QUIET);
    for (int character; (character = getchar()) != EOF;) {
        avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), character);
        run_for(character == '\n' || character == 5 ? CYCLES_OF_QUIET : CYCLES_PER_CHARACTER);
    }
    return 0;
}
