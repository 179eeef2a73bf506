// Version 1 of Cordon's tool ABI.
#ifndef CORDON_H
#define CORDON_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define CORDON_IMPORT(name) __attribute__((import_module("cordon_v1"), import_name(name)))

// Marks the function, of no parameters and no result, that serves a call.
#define CORDON_TOOL __attribute__((export_name("cordon_call_v1")))

CORDON_IMPORT("size") int64_t cordon_size(const char *name, size_t name_size);
CORDON_IMPORT("read") size_t cordon_read(const char *name, size_t name_size, int64_t offset, void *into, size_t size);
CORDON_IMPORT("emit") void cordon_emit(uint32_t kind, const void *payload, size_t size);
CORDON_IMPORT("fetch") void cordon_fetch(const char *head, size_t head_size, const void *body, size_t body_size);

// Returns an input, with a NUL after it, for the caller to free: "args", "arg/NAME", or "file/NAME"
// for a file argument's content. It is NULL when there is no such input, or no memory for it.
static inline char *cordon_input(const char *name, size_t *size) {
  int64_t length = cordon_size(name, strlen(name));
  char *data = length < 0 || length >= SIZE_MAX ? NULL : malloc((size_t)length + 1);
  if (data != NULL) {
    *size = cordon_read(name, strlen(name), 0, data, (size_t)length);
    data[*size] = '\0';
  }
  return data;
}

// Appends to the result's text.
static inline void cordon_write(const char *text, size_t size) {
  const size_t most = (size_t)1 << 20;
  for (size_t done = 0; done < size; done += most) {
    cordon_emit('T', text + done, size - done < most ? size - done : most);
  }
}

// Tells the caller of something left out or guessed.
static inline void cordon_warn(const char *message) { cordon_emit('W', message, strlen(message)); }

// Fails the call, with a code such as "invalid_input". Both are string literals.
#define CORDON_FAIL(code, message) cordon_emit('E', code "\0" message, sizeof(code "\0" message) - 1)

#endif
