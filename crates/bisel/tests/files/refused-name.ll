; An object can hold this name, but assembly cannot.
; flags: -mtriple=x86_64
@"a\0A.byte 0" = global i8 1
