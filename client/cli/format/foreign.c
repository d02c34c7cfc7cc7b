/* Refuses a format by name, with a command line that turns it into one that Griddle reads. */
#include "foreign.h"

#include <limits.h>

#include "util/report.h"

#define PLAIN_IN_A_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:@_"

/* The input's path goes between `before` and `after`. */
struct conversion {
	const char *description, *before, *after;
};

#define PYTHON(modules, code) "python3 -c 'import sys, " modules "; " code "' ", ""

/* pandas would turn whole numbers beside a missing one into floats, and round long ids. */
#define BY_ARROW(module, table)                                                                    \
	PYTHON("pyarrow.csv, pyarrow." module,                                                     \
	       "pyarrow.csv.write_csv(pyarrow." module "." table ", \"converted.csv\")")
#define SHEET                                                                                      \
	PYTHON("pandas", "pandas.read_excel(sys.argv[1], header=None, dtype=object, "              \
			 "na_filter=False).to_csv(\"converted.csv\", index=False, header=False)")
#define RECORDS(rows)                                                                              \
	PYTHON("json, pandas", "f = open(sys.argv[1], \"rb\"); t = pandas.DataFrame(" rows         \
			       ", dtype=object); t.to_csv(\"converted.csv\", index=False, "        \
			       "header=t.columns.dtype != int)")
#define ARRAYS(modules, start, pairs)                                                              \
	PYTHON("numpy, " modules, start "numpy.savez(\"converted.npz\", **{" pairs "})")
#define DATASETS(array)                                                                            \
	ARRAYS("h5py", "f = h5py.File(sys.argv[1]); names = []; f.visit(names.append); ",          \
	       "k: " array " for k in names if isinstance(f[k], h5py.Dataset)")

static const struct conversion conversions[] = {
	[FOREIGN_ARCHIVE] = {"a 7z or RAR archive", "bsdtar -xkf ", ""},
	[FOREIGN_ARROW] = {"an Arrow or Feather table",
			   BY_ARROW("feather", "read_table(sys.argv[1])")},
	[FOREIGN_ARROW_STREAM] = {"an Arrow stream",
				  BY_ARROW("ipc", "open_stream(sys.argv[1]).read_all()")},
	[FOREIGN_COMPRESSION] = {"compressed as .Z, .lzma or .lz", "bsdcat ", " > converted"},
	[FOREIGN_EMPTY_ZIP] = {"an empty .npz or zip file", NULL, NULL},
	[FOREIGN_HDF5] = {"an HDF5 or NetCDF-4 file", DATASETS("f[k][()]")},
	[FOREIGN_JSON] = {"JSON", RECORDS("json.load(f, parse_int=str)")},
	[FOREIGN_JSON_LINES] = {"JSON Lines", RECORDS("[json.loads(s) for s in f if s.strip()]")},
	[FOREIGN_MAT] = {"a MATLAB MAT file",
			 ARRAYS("scipy.io", "f = scipy.io.loadmat(sys.argv[1], squeeze_me=True); ",
				"k: f[k] for k in f if k[0] != \"_\"")},
	[FOREIGN_MAT_HDF5] = {"a MATLAB 7.3 MAT file", DATASETS("f[k][()].T.squeeze()")},
	[FOREIGN_MEDIA] = {"video, or audio such as M4A, AAC, WebM, WMA or WavPack", "ffmpeg -i ",
			   " converted.wav"},
	[FOREIGN_MP3_PART] = {"an MP3 that does not begin with a frame", "ffmpeg -f mp3 -i ",
			      " converted.wav"},
	[FOREIGN_NETCDF] = {"a NetCDF file",
			    ARRAYS("scipy.io",
				   "f = scipy.io.netcdf_file(sys.argv[1], mmap=False, "
				   "maskandscale=True).variables; ",
				   "k: numpy.ma.filled(f[k][...].astype(float), numpy.nan) for k "
				   "in f if f[k].typecode() != \"c\"")},
	[FOREIGN_ODS] = {"an OpenDocument spreadsheet (ods)", SHEET},
	[FOREIGN_ORC] = {"an ORC table", BY_ARROW("orc", "read_table(sys.argv[1])")},
	[FOREIGN_PARQUET] = {"a Parquet table", BY_ARROW("parquet", "read_table(sys.argv[1])")},
	/* Loading a pickle runs whatever it says, so no command is offered. */
	[FOREIGN_PICKLE] =
		{"a Python pickle; have the program that wrote it use numpy.save or to_csv", NULL,
		 NULL},
	[FOREIGN_PICTURE] = {"a picture",
			     PYTHON("numpy, PIL.Image",
				    "numpy.save(\"converted.npy\", PIL.Image.open(sys.argv[1]))")},
	[FOREIGN_SQLITE] = {"an SQLite database", "sqlite3 -header -csv ",
			    " 'select * from TABLE' > converted.csv"},
	[FOREIGN_STATA] =
		{"a Stata table",
		 PYTHON("pandas",
			"pandas.read_stata(sys.argv[1]).to_csv(\"converted.csv\", index=False)")},
	[FOREIGN_XLS] = {"an Excel workbook (xls) or another Office file", SHEET},
	[FOREIGN_XLSX] = {"an Excel workbook (xlsx)", SHEET},
};

/* Whether single quotes make the path one word, which a message shows as it is. */
static bool can_be_quoted(const char *path)
{
	for (const char *next = path; *next; next++)
		if (*next < ' ' || *next > '~' || *next == '\'' || *next == '\\')
			return false;
	return strlen(path) <= NAME_MAX && *path != '-';
}

int foreign_refuse(enum foreign foreign, const char *name, const char *path)
{
	const struct conversion *conversion = &conversions[foreign];
	if (!conversion->before)
		return FAIL("%s: is %s", name, conversion->description);
	bool shown = path && can_be_quoted(path);
	const char *quote = shown && path[strspn(path, PLAIN_IN_A_SHELL)] ? "'" : "";
	return FAIL("%s: is %s, which griddle does not read; %sconvert it with: %s%s%s%s%s", name,
		    conversion->description, path ? "" : "save it, unpacked, as FILE and ",
		    conversion->before, quote, shown ? path : "FILE", quote, conversion->after);
}
