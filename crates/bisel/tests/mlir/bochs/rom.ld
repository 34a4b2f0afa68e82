/* 64 KiB that end with the reset vector. Variables are in the first megabyte above them. */
OUTPUT_FORMAT(binary)
SECTIONS {
  .text 0xf0000 : { *(.start) *(.text*) *(.rodata*) . = 0xfff0; *(.reset) . = 0x10000; }
  .bss 0x100000 (NOLOAD) : { *(.bss*) }
  /DISCARD/ : { *(*) }
}
