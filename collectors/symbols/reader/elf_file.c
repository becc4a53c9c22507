#include "collectors/symbols/reader/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/base/macros.h"

#define MAX_PROGRAM_HEADERS 64

static bool adopt(struct elf_file *file, Elf *elf)
{
    const void *id;

    file->elf = elf;
    if (!elf || elf_kind(elf) != ELF_K_ELF) {
        elf_file_close(file);
        return false;
    }

    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

    if (size > 0) {
        file->build_id_size = size < BUILD_ID_SIZE ? (uint32_t)size : BUILD_ID_SIZE;
        memcpy(file->build_id, id, file->build_id_size);
    }
    return true;
}

/* It is mapped, so only the pages that are needed are read. If it shrinks, only we die. */
int elf_file_open(struct elf_file *file, int fd)
{
    struct stat status;
    Elf *elf = NULL;

    *file = (struct elf_file){0};
    if (fd < 0)
        return fd;
    elf_version(EV_CURRENT);
    if (fstat(fd, &status) == 0) {
        file->stamp = (struct file_stamp){status.st_ino, (uint64_t)status.st_size,
                                          (uint64_t)status.st_ctim.tv_sec * NS_PER_SECOND +
                                              (uint64_t)status.st_ctim.tv_nsec};
        file->modified_ns = (int64_t)((uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND +
                                      (uint64_t)status.st_mtim.tv_nsec);
        elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
        elf_cntl(elf, ELF_C_FDDONE);
    }
    close(fd);
    return adopt(file, elf) ? 0 : -ENOEXEC;
}

bool elf_file_open_image(struct elf_file *file, void *image, size_t size)
{
    *file = (struct elf_file){.image = image};
    elf_version(EV_CURRENT);
    return adopt(file, image ? elf_memory(image, size) : NULL);
}

void elf_file_close(struct elf_file *file)
{
    elf_end(file->elf);
    free(file->image);
    *file = (struct elf_file){0};
}

Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header,
                               const char **name)
{
    size_t names;

    if (!file->elf || elf_getshdrstrndx(file->elf, &names))
        return NULL;
    while ((section = elf_nextscn(file->elf, section)))
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            (*name = elf_strptr(file->elf, names, header->sh_name)))
            break;
    return section;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    GElf_Shdr unwanted;
    const char *found;

    while ((section = elf_file_next_section(file, section, header ? header : &unwanted, &found)) &&
           strcmp(found, name) != 0)
        continue;
    return section;
}

Elf_Data *elf_section_data(Elf_Scn *section)
{
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

    return data && data->d_buf && data->d_size ? data : NULL;
}

void elf_file_read_segments(const struct elf_file *file,
                            struct segment segments[FACTS_MAX_SEGMENTS])
{
    size_t count = 0;
    GElf_Phdr header;

    for (int i = 0; i < MAX_PROGRAM_HEADERS && count < FACTS_MAX_SEGMENTS &&
                    gelf_getphdr(file->elf, i, &header);
         i++)
        if (header.p_type == PT_LOAD && header.p_memsz)
            segments[count++] = (struct segment){header.p_offset, header.p_vaddr, header.p_filesz,
                                                 header.p_memsz, (header.p_flags & PF_X) != 0};
}

uint64_t elf_file_relocate(const struct elf_file *file, uint64_t address, uint64_t stored)
{
    Elf_Data *data = stored ? NULL : elf_section_data(elf_file_section(file, ".rela.dyn", NULL));
    GElf_Rela relocation;

    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
        if (relocation.r_offset == address && !GELF_R_SYM(relocation.r_info))
            return (uint64_t)relocation.r_addend;
    return stored;
}
