/* Reads a SigMF recording's metadata through jansson, which is loaded only when one is met. */
#include "sigmf.h"

#include <jansson.h>
#include <stdio.h>

#include "decoder.h"
#include "number_kind.h"
#include "reorder.h"
#include "util/library.h"
#include "util/report.h"

#define MAX_METADATA_BYTES (64 * MIB)
#define MAX_CHANNELS 65536

/* Every count below this is exact as a double, which is how all numbers are read. */
#define MAX_EXACT_COUNT 0x1p53

#define JANSSON_FUNCTIONS(X) X(json_array_get) X(json_delete) X(json_loadb) X(json_unpack_ex)

static struct {
	JANSSON_FUNCTIONS(LIBRARY_POINTER)
} jansson;

bool sigmf_find_metadata(const char *path, char ret_path[PATH_MAX])
{
	const char *slash = strrchr(path, '/'), *file = slash ? slash : path;
	const char *ending = strstr(file, SIGMF_DATA);
	if (!ending && strrchr(file, '.') && strcmp(strrchr(file, '.'), SIGMF_METADATA) == 0)
		ending = strrchr(file, '.');
	if (!ending && (strcmp(path, "-") == 0 || access(path, F_OK) == 0))
		return false;
	int base_bytes = (int)(ending ? (size_t)(ending - path) : strlen(path));
	return snprintf(ret_path, PATH_MAX, "%.*s" SIGMF_METADATA, base_bytes, path) < PATH_MAX &&
	       access(ret_path, F_OK) == 0;
}

/* A datatype is r or c, then a type such as f32, then _le or _be. Many writers leave out _le. */
static bool parse_datatype(const char *datatype, struct samples *samples)
{
	bool complex = *datatype == 'c';
	if (!complex && *datatype != 'r')
		return false;
	for (uint32_t dtype = GRIDDLE_BOOL + 1; dtype <= GRIDDLE_FLOAT64; dtype++) {
		char code[sizeof "f64"];
		int bytes = snprintf(code, sizeof code, "%c%u", dtype_kind_of(dtype),
				     (uint8_t)(CHAR_BIT * griddle_dtype_bytes(dtype)) % 100U);
		if (strncmp(datatype + 1, code, (size_t)bytes) != 0)
			continue;
		const char *order = datatype + 1 + bytes;
		samples->big_endian = strcmp(order, "_be") == 0;
		samples->iq = complex && dtype_kind_of(dtype) != KIND_FLOAT;
		samples->dtype = dtype;
		if (complex && !samples->iq)
			samples->dtype =
				dtype == GRIDDLE_FLOAT32 ? GRIDDLE_COMPLEX64 : GRIDDLE_COMPLEX128;
		return (!*order || samples->big_endian || strcmp(order, "_le") == 0) &&
		       !(samples->iq && griddle_dtype_bytes(dtype) > sizeof(int32_t));
	}
	return false;
}

static bool is_count(double value, double least, double most)
{
	return value >= least && value <= most && value == (double)(uint64_t)value;
}

static int malformed(const char *name, const char *cause)
{
	return FAIL("%s: malformed SigMF metadata: %s", name, cause);
}

static int read_captures(json_t *captures, const char *name, struct samples *samples)
{
	json_t *capture;
	for (size_t i = 0; (capture = jansson.json_array_get(captures, i)); i++) {
		double bytes = 0;
		json_error_t error;
		if (jansson.json_unpack_ex(capture, &error, 0, "{s?F}", "core:header_bytes",
					   &bytes))
			return malformed(name, error.text);
		if (!is_count(bytes, 0, MAX_EXACT_COUNT))
			return malformed(name, "core:header_bytes is not a count");
		if (i > 0 && bytes > 0)
			return FAIL(
				"%s: capture %zu has core:header_bytes, and headers between the "
				"samples are not supported",
				name, i + 1);
		samples->header_bytes += (uint64_t)bytes;
	}
	return 0;
}

/* A dataset with a name of its own lies beside its metadata. */
static int find_data(const char *path, const char *dataset, const char *name, struct sigmf *sigmf)
{
	if (dataset && strchr(dataset, '/'))
		return malformed(name, "core:dataset has a folder in it");
	const char *slash = strrchr(path, '/');
	size_t kept_bytes = strlen(path) - strlen(SIGMF_METADATA);
	if (dataset)
		kept_bytes = slash ? (size_t)(slash + 1 - path) : 0;
	return snprintf(sigmf->data_path, PATH_MAX, "%.*s%s", (int)kept_bytes, path,
			dataset ? dataset : SIGMF_DATA) < PATH_MAX
		       ? 0
		       : malformed(name, "the name of its dataset is too long");
}

static int read_fields(json_t *root, const char *path, const char *name, struct sigmf *sigmf)
{
	struct samples *samples = &sigmf->samples;
	const char *datatype, *dataset = NULL;
	double channel_count = 1, trailing_bytes = 0;
	json_t *captures = NULL;
	json_error_t error;
	if (jansson.json_unpack_ex(root, &error, 0, "{s:{s:s, s?F, s?F, s?F, s?s}, s?o}", "global",
				   "core:datatype", &datatype, "core:sample_rate", &samples->rate,
				   "core:num_channels", &channel_count, "core:trailing_bytes",
				   &trailing_bytes, "core:dataset", &dataset, "captures",
				   &captures))
		return malformed(name, error.text);
	if (!parse_datatype(datatype, samples))
		return FAIL("%s: the SigMF datatype '%s' is not supported", name,
			    excerpt_of(datatype, datatype + strlen(datatype)).text);
	if (samples->rate < 0)
		return malformed(name, "core:sample_rate is negative");
	if (!is_count(channel_count, 1, MAX_CHANNELS))
		return malformed(name, "core:num_channels is not from 1 to 65536");
	if (!is_count(trailing_bytes, 0, MAX_EXACT_COUNT))
		return malformed(name, "core:trailing_bytes is not a count");
	samples->channel_count = (uint32_t)channel_count;
	samples->trailing_bytes = (uint64_t)trailing_bytes;
	int status = read_captures(captures, name, samples);
	return status ? status : find_data(path, dataset, name, sigmf);
}

int sigmf_read(struct source *metadata, const char *path, struct sigmf *ret_sigmf)
{
	const char *name = metadata->name;
	*ret_sigmf = (struct sigmf){0};
	int status =
		LIBRARY_LOAD("libjansson.so.4", "libjansson4", name, JANSSON_FUNCTIONS, &jansson);
	if (!status)
		status = source_peek(metadata, MAX_METADATA_BYTES + 1);
	if (status)
		return status;
	if (!metadata->ended)
		return FAIL("%s: SigMF metadata may take at most 64 MiB", name);

	json_error_t error;
	json_t *root = jansson.json_loadb(metadata->next, source_buffered(metadata),
					  JSON_DECODE_INT_AS_REAL, &error);
	if (!root)
		return FAIL("%s: malformed SigMF metadata: line %d: %s", name, error.line,
			    error.text);
	status = read_fields(root, path, name, ret_sigmf);
	jansson.json_delete(root);
	return status;
}

/* Unsigned samples are centred, as those of cu8 are. */
static double part_at(const char *stored, uint32_t dtype)
{
	uint32_t bits = 0;
	memcpy(&bits, stored, griddle_dtype_bytes(dtype));
	if (dtype == GRIDDLE_INT32)
		return (int32_t)bits;
	return bits - (dtype == GRIDDLE_UINT16 ? UINT16_MAX : UINT32_MAX) / 2.0;
}

static int widen(struct decoder *decoder)
{
	const struct samples *samples = decoder->context;
	struct source *input = &decoder->input;
	size_t part_bytes = griddle_dtype_bytes(samples->dtype);
	if (input->file_bytes < samples->header_bytes + samples->trailing_bytes)
		return FAIL("%s: is shorter than the headers that its metadata states",
			    input->name);
	uint64_t left = input->file_bytes - samples->header_bytes - samples->trailing_bytes;
	int status = left % (2 * part_bytes)
			     ? FAIL("%s: ends inside an I, Q pair; it is truncated", input->name)
			     : source_seek(input, samples->header_bytes);
	double parts[DECODER_BLOCK_BYTES / sizeof(double)];
	uint32_t stored[COUNT_OF(parts)];
	for (size_t bytes = 1; !status && left && bytes; left -= bytes) {
		status = source_read(input, stored, min_u64(left, COUNT_OF(parts) * part_bytes),
				     &bytes);
		if (status)
			break;
		size_t count = bytes / part_bytes;
		if (samples->big_endian)
			reorder_bytes(stored, count * part_bytes, samples->dtype);
		for (size_t i = 0; i < count; i++)
			parts[i] = part_at((char *)stored + i * part_bytes, samples->dtype);
		status = decoder_give(decoder, parts, count * sizeof *parts);
	}
	return status;
}

int sigmf_widen(struct source *source, struct samples *samples)
{
	if (!samples->iq || samples->dtype == GRIDDLE_INT16 ||
	    griddle_dtype_bytes(samples->dtype) == 1)
		return 0;
	int status = source->seekable ? 0 : source_spill(source, UINT64_MAX);
	if (!status)
		status = decoder_run(source, widen, samples);
	*samples = (struct samples){.dtype = GRIDDLE_COMPLEX128,
				    .channel_count = samples->channel_count,
				    .rate = samples->rate};
	return status;
}
