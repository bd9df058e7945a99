// The safetensors format: the length of a JSON header in 8 bytes, the header, and then the tensors' bytes.
#pragma once

#include "nn/store.h"

#include <jansson.h>

// Writes every entry of the store, atomically. `metadata` maps text to text, and gains a checksum.
SB_API void sb_write_safetensors(const char *path, const sb_store *store, json_t *metadata);

typedef struct sb_safetensors sb_safetensors;

// Maps the file and checks its header and any checksum; a damaged one is a mistake.
SB_API sb_safetensors *sb_open_safetensors(const char *path);
SB_API void sb_close_safetensors(sb_safetensors *file);

SB_API const char *sb_safetensors_metadata(const sb_safetensors *file, const char *key); // or NULL

// Makes `view` look at the named tensor's bytes, which may be unaligned. False if there is none.
SB_API bool sb_find_tensor(const sb_safetensors *file, const char *name, sb_tensor *view);

// The name that follows `after`, or with NULL the first; NULL at the end.
SB_API const char *sb_next_tensor_name(const sb_safetensors *file, const char *after);
