// Just enough of Linux for a static program that reads its input, computes, and writes its output.
//
// The disk has a sector of `struct header`, then the program, then its input, each padded to whole
// sectors. The output follows, and is saved as it comes, so that it outlasts a fault.

#include <elf.h>
#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { SECTOR = 512, PAGE = 4096, MIB = 1 << 20 };
// Addresses are physical. Programs are linked at 4 MiB.
enum { TABLES = 2 * MIB, HEAP = 64 * MIB, STACK = 144 * MIB, FILES = STACK, MAPPED = 256 * MIB, END = 768 * MIB };
enum { DATA = 0x1f0, COUNT = 0x1f2, ADDRESS = 0x1f3, COMMAND = 0x1f7, SHUTDOWN = 0x8900 };

static struct header {
  uint64_t program, input, output, has_exited, status, unused[59];
} header;
static uint64_t upper_tables[3][512] __attribute__((aligned(PAGE)));
static char *input, *output;
static uint64_t consumed, heap, mapped;

void enter_program(uint64_t entry, uint64_t *stack);

static void put(uint16_t port, uint8_t byte) { __asm__ volatile("outb %0, %1" ::"a"(byte), "d"(port)); }

static void await_disk(void) {
  uint8_t status;
  do __asm__ volatile("inb %1, %0" : "=a"(status) : "d"((uint16_t)COMMAND));
  while (status & 0x80);
}

static uint64_t round_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

// Between memory and the same place on the disk, which `FILES` mirrors.
static void transfer(char *from, const char *to, int writes) {
  uint64_t sector = ((uint64_t)from - FILES) / SECTOR, end = round_up((uint64_t)to - FILES, SECTOR) / SECTOR;
  for (char *at = (char *)FILES + sector * SECTOR; sector < end;) {
    uint64_t count = end - sector < 255 ? end - sector : 255;
    put(COUNT, count);
    for (int byte = 0; byte < 4; byte++) put(ADDRESS + byte, (sector | 0xe0000000) >> 8 * byte);
    put(COMMAND, writes ? 0x30 : 0x20);
    for (sector += count; count--;) {
      uint64_t words = SECTOR / 2;
      await_disk();
      if (writes) __asm__ volatile("rep outsw" : "+S"(at), "+c"(words) : "d"(DATA) : "memory");
      else __asm__ volatile("rep insw" : "+D"(at), "+c"(words) : "d"(DATA) : "memory");
    }
    await_disk();
  }
}

static void copy(void *to, const void *from, uint64_t size) {
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size)::"memory");
}

static void save_header(void) {
  copy((char *)FILES, &header, SECTOR);
  transfer((char *)FILES, (char *)FILES + SECTOR, 1);
}

static void protect(uint64_t start, uint64_t size, uint64_t rights) {
  uint64_t flags = rights & PROT_WRITE ? 3 : rights != PROT_NONE;
  // NOLINTNEXTLINE(clang-analyzer-core.FixedAddressDereference): `boot.S` has put the page tables there.
  for (uint64_t at = start; at < start + size; at += PAGE) ((uint64_t *)TABLES)[at / PAGE] = at | flags;
  __asm__ volatile("mov %0, %%cr3" ::"r"(upper_tables) : "memory");
}

// It never uses memory again, so what it gives out is zero. Without `clone` there are no threads.
int64_t serve(uint64_t a, uint64_t b, uint64_t c, uint64_t number) {
  switch (number) {
  case SYS_read:
    c = c < header.input - consumed ? c : header.input - consumed;
    copy((void *)b, input + consumed, c);
    consumed += c;
    return c;
  case SYS_write:
    if (a != 1) return c;
    copy(output + header.output, (void *)b, c);
    transfer(output + header.output, output + header.output + c, 1);
    header.output += c;
    save_header();
    return c;
  case SYS_brk:
    if (a > heap && a < STACK - 8 * MIB) heap = a;
    return heap;
  case SYS_mmap:
    if (mapped + b > END) return -ENOMEM;
    protect(mapped, b, c);
    mapped += round_up(b, PAGE);
    return mapped - round_up(b, PAGE);
  case SYS_mprotect:
  case SYS_munmap:
    protect(a, b, number == SYS_munmap ? PROT_NONE : c);
    return 0;
  case SYS_arch_prctl:
    if (a != 0x1002) return -EINVAL;
    __asm__ volatile("wrmsr" ::"c"(0xc0000100), "a"(b), "d"(0)); // the base of %fs
    return 0;
  case SYS_exit_group:
    header.has_exited = 1, header.status = a;
    save_header();
    for (const char *word = "Shutdown"; *word; word++) put(SHUTDOWN, *word);
    return 0;
  default:
    return -ENOSYS;
  }
}

void boot(void) {
  upper_tables[0][0] = (uint64_t)upper_tables[1] | 3;
  upper_tables[1][0] = (uint64_t)upper_tables[2] | 3;
  for (uint64_t table = 0; table < END / (2 * MIB); table++) upper_tables[2][table] = (TABLES + table * PAGE) | 3;
  // The first tables do not reach these.
  ((volatile uint64_t *)0x3000)[1] = TABLES | 0x83;
  protect(PAGE, MAPPED - PAGE, PROT_WRITE);
  heap = HEAP, mapped = MAPPED;

  char *program = (char *)FILES + SECTOR;
  transfer((char *)FILES, program, 0);
  copy(&header, (char *)FILES, SECTOR);
  input = program + round_up(header.program, SECTOR);
  output = input + round_up(header.input, SECTOR);
  transfer(program, output, 0);

  Elf64_Ehdr *elf = (Elf64_Ehdr *)program;
  Elf64_Phdr *segments = (Elf64_Phdr *)(program + elf->e_phoff);
  for (Elf64_Phdr *it = segments; it < segments + elf->e_phnum; it++)
    if (it->p_type == PT_LOAD) copy((void *)it->p_vaddr, program + it->p_offset, it->p_filesz);

  // One argument, no environment, and the auxiliary vector.
  uint64_t words[] = {1, (uint64_t) "driver", 0, 0, AT_PAGESZ, PAGE, AT_RANDOM, (uint64_t)program,
                      AT_PHDR, (uint64_t)segments, AT_PHNUM, elf->e_phnum, AT_NULL, 0};
  copy((char *)STACK - sizeof words, words, sizeof words);
  enter_program(elf->e_entry, (uint64_t *)(STACK - sizeof words));
}
