/* The output of a live spectrum. What came down a pipe cannot be read again, so a file takes its
 * place with the first row and is valid from then on, however the command ends. */
#pragma once

#include "result.h"

struct recording {
	struct result *result; /* a file, a plot or both; its layout is set */
	bool is_one_mean;      /* the only row is the mean of all frames */
	uint64_t kept_frames;  /* those in the rows, or the mean, that the result holds */
	uint64_t mean_saved_ns;
};

/* `length_is_stated` says that the input has told how many rows to expect. */
int recording_begin(struct recording *recording, bool length_is_stated);

/* Takes whole rows of `row_frames` frames each. If it fails, those that fitted are kept. */
int recording_add_rows(struct recording *recording, struct span rows, uint64_t row_frames);

/* Takes the mean of the first `frame_count` frames. Unless that is the last, it is written only
 * now and then, and only to a file that can be replaced. */
int recording_set_mean(struct recording *recording, const void *mean, uint64_t frame_count,
		       bool is_last);

/* Whether a .npy header that could not be corrected counts rows that never came. */
bool recording_is_short_of_its_header(const struct recording *recording);

/* Completes the file, and draws what it holds. */
int recording_end(struct recording *recording);
