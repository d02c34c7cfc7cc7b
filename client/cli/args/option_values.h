/* The parsers of the options' values. Each returns false for a bad value, and prints nothing. */
#pragma once

#include "command.h"

/* These lists follow the order of their enums. */
#define INTERVAL_KINDS "gather|expand|scatter|move"
#define SCAN_OPS "sum|prod|min|max|and|or|xor"
#define REDUCTIONS "sum|prod|min|max|mean|var|std|any|all|count|argmin|argmax"
#define COMBINATIONS "set|sum|min|max"
#define SIDES "left|right"
#define MODES "raise|wrap|clip"
#define NORMS "backward|ortho|forward"
#define WINDOWS "hann|hamming|blackman|none"
#define OUT_FORMATS "npy|text|raw|wav|flac|csv|tsv|npz"
#define IN_FORMATS "npy|wav|raw|text"
#define TIMING_STYLES "text|json"

/* The position of `value` in a list such as "raise|wrap|clip". */
bool parse_choice(const char *choices, const char *value, uint32_t *ret_position);

bool parse_count(const char *value, uint64_t least, uint64_t most, uint64_t *ret_count);

bool parse_op(const char *value, struct arguments *arguments);
bool parse_reduction(const char *value, struct arguments *arguments);
bool parse_combination(const char *value, struct arguments *arguments);
bool parse_ddof(const char *value, struct arguments *arguments);
bool parse_k(const char *value, struct arguments *arguments);
bool parse_q(const char *value, struct arguments *arguments);
bool parse_bins(const char *value, struct arguments *arguments);
bool parse_range(const char *value, struct arguments *arguments);
bool parse_axes(const char *value, struct arguments *arguments);
bool parse_axis(const char *value, struct arguments *arguments);
bool parse_side(const char *value, struct arguments *arguments);
bool parse_length(const char *value, struct arguments *arguments);
bool parse_hop(const char *value, struct arguments *arguments);
bool parse_window(const char *value, struct arguments *arguments);
bool parse_average(const char *value, struct arguments *arguments);
bool parse_rate(const char *value, struct arguments *arguments);
bool parse_out_dtype(const char *value, struct arguments *arguments);
bool parse_mode(const char *value, struct arguments *arguments);
bool parse_norm(const char *value, struct arguments *arguments);
bool parse_out_format(const char *value, struct arguments *arguments);
bool parse_timing(const char *value, struct arguments *arguments);
bool parse_size(const char *value, struct arguments *arguments);
bool parse_dtype(const char *value, struct arguments *arguments);
bool parse_format(const char *value, struct arguments *arguments);
bool parse_shape(const char *value, struct arguments *arguments);
bool parse_repeat(const char *value, struct arguments *arguments);
bool parse_device(const char *value, struct arguments *arguments);
