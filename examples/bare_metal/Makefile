# A whole Cortex-M4 program: train to 4 KB, export, check on the emulated chip, and link.
BUILD ?= build
TRAINING ?= --flash 4k
CFLAGS = -mcpu=cortex-m4 -mthumb -std=c99 -Os -Wall -Wextra -Werror -ffunction-sections -fdata-sections

$(BUILD)/firmware.elf: main.c startup.c firmware.ld $(BUILD)/digits.c
	arm-none-eabi-gcc $(CFLAGS) -I$(BUILD) $(filter %.c,$^) -nostdlib -T firmware.ld -Wl,--gc-sections -o $@
	arm-none-eabi-size $@

$(BUILD)/digits.c: $(BUILD)/digits.json
	hamboost export $< --format c --name digits -o $(BUILD)
	hamboost verify $< ../digits.csv.gz --on cortex-m4 --c $(BUILD)

$(BUILD)/digits.json: ../digits.csv.gz
	hamboost train $< --label digit --mcu cortex-m4 --input uint8 $(TRAINING) -o $@

.DELETE_ON_ERROR:
