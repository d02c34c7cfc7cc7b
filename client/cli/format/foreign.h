/* Formats that people bring and Griddle does not read. */
#pragma once

enum foreign {
	FOREIGN_NONE,
	FOREIGN_ARCHIVE,
	FOREIGN_ARROW,
	FOREIGN_ARROW_STREAM,
	FOREIGN_COMPRESSION,
	FOREIGN_EMPTY_ZIP,
	FOREIGN_HDF5,
	FOREIGN_JSON,
	FOREIGN_JSON_LINES,
	FOREIGN_MAT,
	FOREIGN_MAT_HDF5,
	FOREIGN_MEDIA,
	FOREIGN_MP3_PART,
	FOREIGN_NETCDF,
	FOREIGN_ODS,
	FOREIGN_ORC,
	FOREIGN_PARQUET,
	FOREIGN_PICKLE,
	FOREIGN_PICTURE,
	FOREIGN_SQLITE,
	FOREIGN_STATA,
	FOREIGN_XLS,
	FOREIGN_XLSX
};

/* Names the format and a command that converts it. `path` is NULL unless a file holds just these
 * bytes. */
int foreign_refuse(enum foreign foreign, const char *name, const char *path);
