/* An STM32's addresses. Change these two lines for another chip. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 64K
    RAM   (rw) : ORIGIN = 0x20000000, LENGTH = 8K
}

ENTRY(reset)
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) . = ALIGN(4); } > FLASH
    .data : { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
    .bss  : { *(.bss*) . = ALIGN(4); bss_end = .; } > RAM
    data_image = LOADADDR(.data);
}
