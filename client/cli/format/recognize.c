/* Finds an input's bytes inside whatever wraps them, and decides their format: by their content,
 * and then by the options and the name. */
#include "recognize.h"

#include <stdio.h>
#include <strings.h>

#include "compression.h"
#include "decoder.h"
#include "members.h"
#include "npy.h"
#include "path.h"
#include "sigmf.h"
#include "signature.h"
#include "sniff.h"

/* As in a .csv.gz inside a .tar.xz. A file can be made that holds itself. */
#define MAX_LAYERS 4

struct opening {
	struct input *input;
	const struct input_options *options;
	const char *path;   /* NULL unless a file holds just the source's bytes */
	const char *member; /* the NAME of FILE:NAME, until an archive has been entered */
	bool is_unpacked;
	char name[PATH_MAX]; /* that the source's bytes would have as a plain file */
};

static struct samples samples_of_name(const char *name)
{
	static const struct {
		const char *extension;
		uint32_t dtype;
		bool iq;
	} names[] = {
		{".cu8", GRIDDLE_UINT8, true},        {".cs8", GRIDDLE_INT8, true},
		{".ci8", GRIDDLE_INT8, true},         {".sc8", GRIDDLE_INT8, true},
		{".cs16", GRIDDLE_INT16, true},       {".ci16", GRIDDLE_INT16, true},
		{".sc16", GRIDDLE_INT16, true},       {".cf32", GRIDDLE_COMPLEX64, false},
		{".fc32", GRIDDLE_COMPLEX64, false},  {".cfile", GRIDDLE_COMPLEX64, false},
		{".cf64", GRIDDLE_COMPLEX128, false}, {".fc64", GRIDDLE_COMPLEX128, false},
		{".f32", GRIDDLE_FLOAT32, false},     {".f64", GRIDDLE_FLOAT64, false},
		{".s16", GRIDDLE_INT16, false},       {".s32", GRIDDLE_INT32, false},
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcasecmp(path_extension(name), names[i].extension) == 0)
			return (struct samples){.dtype = names[i].dtype, .iq = names[i].iq};
	return (struct samples){0};
}

static void set_name(struct opening *opening, const char *name)
{
	snprintf(opening->name, sizeof opening->name, "%s", name);
}

/* A file whose own name has a colon wins over FILE:NAME. */
static int open_file(struct opening *opening, const char *path)
{
	set_name(opening, path);
	char *colon =
		strchr(path, ':') && access(path, F_OK) < 0 ? strrchr(opening->name, ':') : NULL;
	for (; colon; colon = strrchr(opening->name, ':')) {
		*colon = '\0';
		if (access(opening->name, F_OK) == 0)
			break;
	}
	if (colon)
		opening->member = path + strlen(opening->name) + 1;
	else
		set_name(opening, path);

	struct source *source = &opening->input->source;
	int status = source_open(source, colon ? opening->name : path);
	if (colon)
		source->name = path;
	if (!status && fstat(source->fd, &opening->input->file) < 0)
		return FAIL_ERRNO("cannot read %s", source->name);
	opening->path = source->seekable && strcmp(path, "-") != 0 && !colon ? path : NULL;
	return status;
}

static int open_sigmf_files(struct opening *opening, const char *path, const char *metadata_path)
{
	struct source metadata, *source = &opening->input->source;
	struct sigmf sigmf;
	int status = source_open(&metadata, metadata_path);
	if (!status)
		status = sigmf_read(&metadata, metadata_path, &sigmf);
	source_done(&metadata);
	if (status)
		return status;

	opening->input->samples = sigmf.samples;
	set_name(opening,
		 strstr(path, SIGMF_DATA) && access(path, F_OK) == 0 ? path : sigmf.data_path);
	status = source_open(source, opening->name);
	source->name = path;
	return status;
}

/* Leaves opening->name as the member that has the samples. */
static int read_sigmf_member(struct opening *opening, const char *member)
{
	const struct source *archive = &opening->input->source;
	struct source metadata;
	struct sigmf sigmf;
	int status = source_adopt(&metadata, archive->name, dup(archive->fd));
	if (!status)
		status = members_enter(&metadata, member);
	if (!status)
		status = sigmf_read(&metadata, member, &sigmf);
	source_done(&metadata);
	if (status)
		return status;
	opening->input->samples = sigmf.samples;
	set_name(opening, sigmf.data_path);
	return 0;
}

static int choose_member(struct opening *opening, const struct members *members,
			 const char **ret_member)
{
	const char *name = opening->input->source.name;
	if (members_ending(members, "xl/workbook.xml", ret_member) ||
	    members_ending(members, "xl/workbook.bin", ret_member))
		return foreign_refuse(FOREIGN_XLSX, name, opening->path);
	if (members_ending(members, "META-INF/manifest.xml", ret_member))
		return foreign_refuse(FOREIGN_ODS, name, opening->path);

	int status = !opening->member && members_ending(members, SIGMF_METADATA, ret_member) == 1
			     ? 0
			     : members_choose(members, name, opening->member, ret_member);
	if (status)
		return status;
	if (strcmp(path_extension(*ret_member), SIGMF_DATA) == 0) {
		int base_bytes = (int)(path_extension(*ret_member) - *ret_member);
		snprintf(opening->name, sizeof opening->name, "%.*s" SIGMF_METADATA, base_bytes,
			 *ret_member);
		members_ending(members, opening->name, ret_member);
	}
	if (strcmp(path_extension(*ret_member), SIGMF_METADATA) != 0)
		return 0;
	status = read_sigmf_member(opening, *ret_member);
	return status ? status : members_choose(members, name, opening->name, ret_member);
}

static int enter_archive(struct opening *opening)
{
	struct source *source = &opening->input->source;
	struct members members;
	const char *member = NULL;
	int status = members_list(source, &members);
	if (!status)
		status = choose_member(opening, &members, &member);
	if (!status) {
		set_name(opening, member);
		status = members_enter(source, member);
	}
	opening->member = NULL;
	opening->input->has_other_members |= members.count > 1;
	spool_done(&members.names);
	return status;
}

/* A compressed file is unpacked at once, so that it acts as the plain file in every way, and its
 * checksum is known to be right before there is any output. A piped recording cannot wait. */
static int decompress(struct opening *opening, const struct compression *compression)
{
	struct source *source = &opening->input->source;
	char *extension = path_extension(opening->name);
	if (compression_of_extension(extension))
		*extension = '\0';
	int status = source->decoder ? source_spill(source, UINT64_MAX) : 0;
	bool streams =
		!source->seekable && (opening->options->streaming || opening->options->recording);
	if (!status)
		status = compression_undo(compression, source);
	return status || streams ? status : source_spill(source, UINT64_MAX);
}

/* Bytes that were declared raw are unpacked only if their name, or FILE:NAME, asks for it too. */
static int find_signature(struct opening *opening, const struct signature **ret_signature)
{
	static const struct signature none;
	struct input *input = opening->input;
	const char *extension = path_extension(opening->name);
	bool is_raw = opening->options->format == INPUT_RAW || input->samples.dtype;
	bool may_be_samples =
		is_raw || opening->options->dtype || samples_of_name(opening->name).dtype;
	int status = signature_find(&input->source, may_be_samples, extension, ret_signature);
	enum content content = status ? CONTENT_UNKNOWN : (*ret_signature)->content;
	if (!is_raw || (opening->member && content == CONTENT_ARCHIVE) ||
	    (content == CONTENT_ARCHIVE && strcasecmp(extension, ".zip") == 0) ||
	    (content == CONTENT_COMPRESSED && compression_of_extension(extension)))
		return status;
	if (content == CONTENT_COMPRESSED && !input->samples.dtype)
		report("%s: looks compressed, but --format raw takes its bytes as they are; "
		       "--dtype "
		       "alone decompresses them",
		       input->source.name);
	*ret_signature = &none;
	return status;
}

static int unwrap(struct opening *opening, const struct signature **ret_signature)
{
	const char *name = opening->input->source.name;
	for (int layers = 0; layers <= MAX_LAYERS; layers++) {
		int status = find_signature(opening, ret_signature);
		if (status)
			return status;
		const struct signature *signature = *ret_signature;
		if (signature->content == CONTENT_COMPRESSED)
			status =
				decompress(opening, compression_of_extension(signature->extension));
		else if (signature->content == CONTENT_ARCHIVE)
			status = enter_archive(opening);
		else if (opening->member)
			return FAIL(
				"cannot open %s: there is no such file, and what comes before the "
				"colon is not a .npz file or another archive",
				name);
		else
			return 0;
		if (status)
			return status;
		opening->path = NULL;
		opening->is_unpacked = true;
	}
	return FAIL("%s: is packed more than %d times over; unpack it first", name, MAX_LAYERS);
}

/* No bytes at all are an empty column, unless the name shows that a header was lost. */
static bool is_start_of_npy(const struct opening *opening)
{
	const struct source *source = &opening->input->source;
	size_t bytes = source_buffered(source);
	if (!source->ended || bytes >= strlen(NPY_MAGIC))
		return false;
	return bytes ? source_starts_with(source, NPY_MAGIC, bytes)
		     : strcmp(path_extension(opening->name), ".npy") == 0;
}

/* Old versions of these have no signature, and a recording of a broadcast begins anywhere. */
static enum foreign foreign_of_name(const char *name)
{
	static const struct {
		const char *extension;
		enum foreign foreign;
	} names[] = {
		{".dta", FOREIGN_STATA},
		{".mat", FOREIGN_MAT},
		{".mp3", FOREIGN_MP3_PART},
		{".pkl", FOREIGN_PICKLE},
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcasecmp(path_extension(name), names[i].extension) == 0)
			return names[i].foreign;
	return FOREIGN_NONE;
}

static int recognize_text(struct opening *opening, bool is_binary)
{
	struct source *source = &opening->input->source;
	if (strcmp(path_extension(opening->name), SIGMF_DATA) == 0)
		return FAIL("%s: its " SIGMF_METADATA " file is missing; without it, give --dtype",
			    source->name);
	enum foreign foreign = foreign_of_name(opening->name);
	if (is_binary && foreign)
		return foreign_refuse(foreign, source->name, opening->path);
	/* The text reader would suggest --format raw, which does not unpack a pipe. */
	if (is_binary)
		return FAIL("%s: holds binary data without a header; give --dtype for numbers, or "
			    "--encoding for text",
			    source->name);
	int status = sniff_json(source, &foreign);
	return status || !foreign ? status : foreign_refuse(foreign, source->name, opening->path);
}

static int recognize_headless(struct opening *opening, enum input_format *ret_format)
{
	const struct input_options *options = opening->options;
	struct input *input = opening->input;
	*ret_format = INPUT_RAW;
	if (input->samples.dtype)
		return options->dtype == input->samples.dtype && !options->iq
			       ? 0
			       : sigmf_widen(&input->source, &input->samples);

	struct samples named = samples_of_name(opening->name);
	input->samples = options->dtype
				 ? (struct samples){.dtype = options->dtype, .iq = options->iq}
				 : named;
	if (options->format == INPUT_RAW || (!options->format && (options->iq || named.iq)))
		return 0;

	*ret_format = is_start_of_npy(opening) ? INPUT_NPY : INPUT_TEXT;
	if (options->format || options->encoding || *ret_format == INPUT_NPY)
		return 0;
	bool is_binary = false;
	int status = input->samples.dtype || opening->is_unpacked || foreign_of_name(opening->name)
			     ? sniff_binary(&input->source, &is_binary)
			     : 0;
	bool is_empty = input->source.ended && !source_buffered(&input->source);
	if (input->samples.dtype && (is_binary || (is_empty && named.dtype)))
		*ret_format = INPUT_RAW;
	return status || *ret_format == INPUT_RAW ? status : recognize_text(opening, is_binary);
}

static int recognize(struct opening *opening, enum input_format *ret_format)
{
	const struct input_options *options = opening->options;
	const char *name = opening->input->source.name;
	const struct signature *signature = NULL;
	int status = unwrap(opening, &signature);
	if (status)
		return status;
	if (signature->content == CONTENT_FOREIGN)
		return foreign_refuse(signature->foreign, name, opening->path);
	static const enum input_format formats[] = {[CONTENT_NPY] = INPUT_NPY,
						    [CONTENT_WAV] = INPUT_WAV,
						    [CONTENT_AUDIO] = INPUT_AUDIO};
	*ret_format = formats[signature->content];
	status = *ret_format ? 0 : recognize_headless(opening, ret_format);
	if (status)
		return status;

	static const char *const names[] = {
		[INPUT_NPY] = ".npy", [INPUT_WAV] = "WAV", [INPUT_TEXT] = "text"};
	if (options->format && options->format != *ret_format)
		return FAIL("%s: does not begin as %s does", name, names[options->format]);
	if (*ret_format == INPUT_TEXT && (options->iq || options->ndim))
		return FAIL_USAGE("%s describes raw input; give --format raw",
				  options->iq ? "an IQ --dtype" : "--shape");
	if (options->ndim && (*ret_format != INPUT_RAW || opening->input->samples.channel_count))
		return FAIL_USAGE("%s: has a shape of its own, and --shape is for raw input", name);
	return *ret_format == INPUT_TEXT ? decoder_limit_as_text(&opening->input->source) : 0;
}

int recognize_path(struct input *input, const char *path, const struct input_options *options,
		   enum input_format *ret_format)
{
	*input = (struct input){0};
	struct opening opening = {.input = input, .options = options};
	char metadata_path[PATH_MAX];
	int status = !options->format && sigmf_find_metadata(path, metadata_path)
			     ? open_sigmf_files(&opening, path, metadata_path)
			     : open_file(&opening, path);
	return status ? status : recognize(&opening, ret_format);
}
