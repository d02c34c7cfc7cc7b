/* Judges input that has no signature by its first few thousand bytes. Both calls wait for more of a
 * pipe only while what has come leaves the answer open. */
#pragma once

#include "foreign.h"
#include "source.h"

/* In doubt the answer is text, whose reader refuses what it cannot parse. */
int sniff_binary(struct source *source, bool *ret_is_binary);

/* Gives FOREIGN_JSON, FOREIGN_JSON_LINES or FOREIGN_NONE. */
int sniff_json(struct source *source, enum foreign *ret_foreign);
