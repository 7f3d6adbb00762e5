// What the stand-in's NVRTC hands to its driver: the key of a module in the compiler's cache.
#pragma once

#include <cstring>

#include "../machine/common.h"

struct Cubin {
    char magic[16] = "\177ELF stand-in";
    uint64_t key = 0, architecture = 0, checksum = 0;

    uint64_t expected_checksum() const { return ~key * 0x9e3779b97f4a7c15 + architecture; }

    // The driver is not told an image's length, so this reads no further than the first wrong byte of the magic.
    bool read_from(const void* image) {
        if (strncmp(static_cast<const char*>(image), magic, sizeof magic) != 0) return false;
        memcpy(static_cast<void*>(this), image, sizeof *this);
        return memcmp(magic, Cubin().magic, sizeof magic) == 0 && checksum == expected_checksum();
    }
};
