/* All that a Cortex-M needs before main. The model itself has no variables to set up. */
#include <stdint.h>

extern uint32_t data_image[], data_start[], data_end[], bss_end[], stack_top[];
int main(void);

__attribute__((noinline)) void halt(void)
{
    for (;;) {
    }
}

void reset(void)
{
    const uint32_t *source = data_image;
    for (volatile uint32_t *word = data_start; word < bss_end; word++) {
        *word = word < data_end ? *source++ : 0u;
    }
    main();
    halt();
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, halt, halt};
