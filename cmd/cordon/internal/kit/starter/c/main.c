// This is a Cordon tool. It reads `key = value` lines as a Markdown table.
#include <ctype.h>
#include <stdio.h>

#include "cordon.h"

typedef struct {
  const char *start, *end;
} span;

static span trim(span text) {
  while (text.start < text.end && isspace((unsigned char)text.start[0])) text.start++;
  while (text.start < text.end && isspace((unsigned char)text.end[-1])) text.end--;
  return text;
}

// Writes a cell, and keeps its text from ending it or turning into markup.
static void cell(FILE *out, span text) {
  fputs("| ", out);
  for (text = trim(text); text.start < text.end; text.start++) {
    char c = *text.start == '\r' || *text.start == '\0' ? ' ' : *text.start;
    if (strchr("\\|<[*`", c) != NULL) fputc('\\', out);
    fputc(c, out);
  }
  fputc(' ', out);
}

static void row(FILE *out, span line, int number) {
  if (line.start == line.end || *line.start == '#') return;
  const char *equals = memchr(line.start, '=', line.end - line.start);
  if (equals == NULL) {
    char message[64];
    snprintf(message, sizeof message, "line %d has no \"=\", and is left out", number);
    cordon_warn(message);
    return;
  }
  cell(out, (span){line.start, equals});
  cell(out, (span){equals + 1, line.end});
  fputs("|\n", out);
}

CORDON_TOOL void serve(void) {
  size_t size = 0, length = 0;
  char *document = cordon_input("file/document", &size), *text = NULL;
  FILE *out = document == NULL ? NULL : open_memstream(&text, &length);
  if (out == NULL) {
    CORDON_FAIL("invalid_input", "the document is missing, or too large");
    free(document);
    return;
  }
  fputs("| key | value |\n| --- | --- |\n", out);
  int number = 0;
  for (const char *at = document, *end = document + size; at < end;) {
    const char *newline = memchr(at, '\n', end - at);
    span line = {at, newline == NULL ? end : newline};
    row(out, trim(line), ++number);
    at = line.end + 1;
  }
  if (ferror(out) | fclose(out)) {
    CORDON_FAIL("limit_exceeded", "the table is too large");
  } else {
    cordon_write(text, length);
  }
  free(text);
  free(document);
}
