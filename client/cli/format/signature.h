/* The first bytes by which formats are known. */
#pragma once

#include "foreign.h"
#include "source.h"

enum content {
	CONTENT_UNKNOWN,
	CONTENT_NPY,
	CONTENT_WAV,
	CONTENT_AUDIO,
	CONTENT_COMPRESSED,
	CONTENT_ARCHIVE,
	CONTENT_FOREIGN
};

struct signature {
	const char *pattern; /* '_' stands for any byte */
	size_t bytes;
	enum content content;
	const char *extension; /* always there for a weak signature, and for a compression */
	bool weak;             /* so short that noise may begin with it */
	bool (*confirm)(const unsigned char *start);
	enum foreign foreign;
};

/* Finds the source's signature, which has CONTENT_UNKNOWN if there is none. It waits only while the
 * bytes so far may be the start of one. If the source `may_be_samples`, a weak signature counts
 * only where its `extension` agrees. */
int signature_find(struct source *source, bool may_be_samples, const char *extension,
		   const struct signature **ret_signature);
