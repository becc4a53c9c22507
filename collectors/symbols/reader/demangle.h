#pragma once

#define DEMANGLED_SIZE 2048

/* The readable form of a C++ or Rust symbol, in `room`, or else the symbol itself. */
const char *demangle(const char *symbol, char room[DEMANGLED_SIZE]);
