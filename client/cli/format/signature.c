/* The table of signatures. Each is as long as its format allows, so that neither noise nor the
 * first cell of a table is taken for it. */
#include "signature.h"

#include <string.h>
#include <strings.h>

#include "proto/job/npy_header.h"

#define TAR_MAGIC_OFFSET 257
#define TAR_MAGIC "ustar"

static bool is_gzip(const unsigned char *start)
{
	unsigned flags = start[3], level = start[8], system = start[9];
	return flags < 0x20 && (level == 0 || level == 2 || level == 4) &&
	       (system < 0x20 || system == 0xff);
}

/* The reserved bits are zero, and no dictionary is needed. */
static bool is_zstd(const unsigned char *start)
{
	return !(start[4] & 0x1b);
}

/* The version is 1, and the reserved bits are zero. */
static bool is_lz4(const unsigned char *start)
{
	return (start[4] & 0xc2) == 0x40 && (start[5] & 0xcf) == 0x40;
}

static bool is_id3(const unsigned char *start)
{
	return start[3] >= 2 && start[3] <= 4 && !(start[5] & 0x0f) &&
	       (start[6] | start[7] | start[8] | start[9]) < 0x80;
}

/* Layer I is left out, because its first bytes are those of UTF-16 text. */
static bool is_mpeg_frame(const unsigned char *start)
{
	unsigned sync_and_layer = start[1] & 0xe6;
	return sync_and_layer == 0xe2 || sync_and_layer == 0xe4;
}

#define BEGINS(text) .pattern = (text), .bytes = sizeof(text) - 1
#define COMPRESSED(text, name) BEGINS(text), .content = CONTENT_COMPRESSED, .extension = (name)
#define AUDIO(text) BEGINS(text), .content = CONTENT_AUDIO
#define FOREIGN(text, kind) BEGINS(text), .content = CONTENT_FOREIGN, .foreign = FOREIGN_##kind
#define WEAK(name) .weak = true, .extension = (name)

static const struct signature signatures[] = {
	{BEGINS(NPY_MAGIC), .content = CONTENT_NPY},
	{BEGINS("RIFF____WAVE"), .content = CONTENT_WAV},
	{BEGINS("RIFX____WAVE"), .content = CONTENT_WAV},
	{BEGINS("RF64____WAVE"), .content = CONTENT_WAV},
	{BEGINS("PK\3\4_\0"), .content = CONTENT_ARCHIVE},

	{COMPRESSED("\x1f\x8b\x08_______", ".gz"), .confirm = is_gzip},
	{COMPRESSED("\x1f\x8b", ".gz"), .weak = true},
	{COMPRESSED("\x28\xb5\x2f\xfd_", ".zst"), .confirm = is_zstd},
	{COMPRESSED("\x28\xb5\x2f\xfd", ".zst"), .weak = true},
	{COMPRESSED("\x50\x2a\x4d\x18\4\0\0\0", ".zst")}, /* as pzstd writes it */
	{COMPRESSED("\xfd\x37zXZ\0", ".xz")},
	{COMPRESSED("BZh_1AY&SY", ".bz2")},
	{COMPRESSED("BZh_\x17rE8P\x90", ".bz2")}, /* of an empty file */
	{COMPRESSED("\x04\x22\x4d\x18__", ".lz4"), .confirm = is_lz4},

	{AUDIO("fLaC_\0\0\x22")},
	{AUDIO("OggS\0\2")},
	{AUDIO("FORM____AIFF")},
	{AUDIO("FORM____AIFC")},
	{AUDIO("FORM____8SVX")},
	{AUDIO(".snd\0\0")},
	{AUDIO("dns.__\0\0")},
	{AUDIO("caff\0\1\0\0")},
	{AUDIO("riff\x2e\x91\xcf\x11")}, /* Wave64 */
	{AUDIO("NIST_1A\n   1024\n")},
	{AUDIO("ID3_\0_____"), .confirm = is_id3},
	{AUDIO("\xff_"), .confirm = is_mpeg_frame, WEAK(".mp3")},

	{FOREIGN("PAR1\x15", PARQUET)},
	{FOREIGN("ARROW1\0\0", ARROW)},
	{FOREIGN("FEA1\0\0\0\0", ARROW)},
	{FOREIGN("\xff\xff\xff\xff___\0\x10\0\0\0\0\0\x0a\0", ARROW_STREAM)},
	{FOREIGN("ORC\x11", ORC), WEAK(".orc")},
	{FOREIGN("ORC\x0a\x06", ORC)},
	{FOREIGN("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", XLS)},
	{FOREIGN("MATLAB 5.0 MAT-file", MAT)},
	{FOREIGN("MATLAB 7.3 MAT-file", MAT_HDF5)},
	{FOREIGN("\x89HDF\r\n\x1a\n", HDF5)},
	{FOREIGN("CDF\1\0", NETCDF)},
	{FOREIGN("CDF\2\0", NETCDF)},
	{FOREIGN("SQLite format 3\0", SQLITE)},
	{FOREIGN("<stata_dta>", STATA)},
	{FOREIGN("\x80\4\x95____\0\0\0\0", PICKLE)},
	{FOREIGN("\x80\5\x95____\0\0\0\0", PICKLE)},
	{FOREIGN("\0\0\0_ftyp", MEDIA)},
	{FOREIGN("\x1a\x45\xdf\xa3_\x42", MEDIA)}, /* Matroska and WebM */
	{FOREIGN("\x1a\x45\xdf\xa3", MEDIA), WEAK(".webm")},
	{FOREIGN("RIFF____AVI ", MEDIA)},
	{FOREIGN("BW64____WAVE", MEDIA)},
	{FOREIGN("\x0b\x77", MEDIA), WEAK(".ac3")},
	{FOREIGN(".SoX__\0\0", MEDIA)},
	{FOREIGN("TTA1\1\0", MEDIA)},
	/* libsndfile takes the headers of all its blocks but the first for samples. */
	{FOREIGN("Creative Voice File\x1a", MEDIA)},
	{FOREIGN("\xff\xf1", MEDIA), WEAK(".aac")},
	{FOREIGN("wvpk___\0_\4", MEDIA)},
	{FOREIGN("\x30\x26\xb2\x75\x8e\x66\xcf\x11", MEDIA)},
	{FOREIGN("\x89PNG\r\n\x1a\n", PICTURE)},
	{FOREIGN("\xff\xd8\xff___JFIF", PICTURE)},
	{FOREIGN("\xff\xd8\xff___Exif", PICTURE)},
	{FOREIGN("II*\0", PICTURE), WEAK(".tif")},
	{FOREIGN("MM\0*", PICTURE), WEAK(".tif")},
	{FOREIGN("RIFF____WEBP", PICTURE)},
	{FOREIGN("PK\5\6\0\0\0\0", EMPTY_ZIP)},
	{FOREIGN("\x1f\x9d\x90", COMPRESSION), WEAK(".Z")},
	{FOREIGN("\x5d\0\0\x80\0\xff\xff\xff\xff\xff\xff\xff\xff", COMPRESSION)},
	{FOREIGN("LZIP\1", COMPRESSION)},
	{FOREIGN("7z\xbc\xaf\x27\x1c", ARCHIVE)},
	{FOREIGN("Rar!\x1a\x07", ARCHIVE)},
};

static bool agrees_so_far(const struct signature *signature, const struct source *source)
{
	for (size_t i = 0; i < min_u64(signature->bytes, source_buffered(source)); i++)
		if (signature->pattern[i] != '_' && signature->pattern[i] != source->next[i])
			return false;
	return true;
}

/* Nothing waits for this one, which lies too far in. tar writes whole blocks. */
static bool is_tar(const struct source *source)
{
	const char *magic = source->next + TAR_MAGIC_OFFSET;
	return source_buffered(source) > TAR_MAGIC_OFFSET + sizeof TAR_MAGIC + 2 &&
	       (memcmp(magic, TAR_MAGIC, sizeof TAR_MAGIC) == 0 ||
		memcmp(magic, TAR_MAGIC "  ", sizeof TAR_MAGIC + 2) == 0);
}

int signature_find(struct source *source, bool may_be_samples, const char *extension,
		   const struct signature **ret_signature)
{
	static const struct signature unknown, tar = {.content = CONTENT_ARCHIVE};
	int status = 0;
	for (size_t i = 0; !status && i < COUNT_OF(signatures); i++) {
		const struct signature *signature = *ret_signature = &signatures[i];
		if (signature->weak && may_be_samples &&
		    strcasecmp(extension, signature->extension) != 0)
			continue;
		while (!status && agrees_so_far(signature, source) &&
		       source_buffered(source) < signature->bytes && !source->ended)
			status = source_peek(source, source_buffered(source) + 1);
		if (source_buffered(source) >= signature->bytes &&
		    agrees_so_far(signature, source) &&
		    (!signature->confirm || signature->confirm((unsigned char *)source->next)))
			return status;
	}
	*ret_signature = is_tar(source) ? &tar : &unknown;
	return status;
}
