// Whole files. A write is atomic: after a crash the path holds the old contents or the new.
#pragma once

#include <sabir/base.h>

#include <jansson.h>

// Ends the name of a file, or nearly, until it is whole.
#define SB_DRAFT ".sabir-draft"

SB_API void sb_write_file(const char *path, const void *bytes, size_t size);
SB_API void sb_write_json(const char *path, const json_t *json);

// Quicker, for a file that can be made again: it may not outlast a power cut.
SB_API void sb_write_derived_file(const char *path, const void *bytes, size_t size);

// Removes what writes that were killed have left in the folder.
SB_API void sb_remove_drafts(const char *folder);

// A JSON string of any bytes: those that are not UTF-8 are replaced.
SB_API json_t *sb_text_json(const char *bytes);

// A file that cannot be read or parsed is a mistake.
SB_API json_t *sb_read_json(const char *path);

// The SHA-256 in hexadecimal or, past 16 MiB, the far quicker "xxh3:" and its own. Free it with g_free.
SB_API char *sb_file_hash(const char *path);
