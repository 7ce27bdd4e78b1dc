SECTIONS {
  .early : { LONG(1) }
  .interp : { *(.interp) }
  .note.ABI-tag : { *(.note.ABI-tag) }
  .note.gnu.build-id : { *(.note.gnu.build-id) }
} INSERT BEFORE .dynsym;
