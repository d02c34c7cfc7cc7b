/* The first bytes of MessagePack's formats, for the code that walks, reads and writes them. */
#pragma once

enum format_byte {
	/* These hold a number or a length in their low bits. */
	FORMAT_FIXMAP = 0x80,
	FORMAT_FIXARRAY = 0x90,
	FORMAT_FIXSTR = 0xa0,
	FORMAT_NEGATIVE_FIXINT = 0xe0,

	FORMAT_NIL = 0xc0,
	FORMAT_NEVER_USED = 0xc1,
	FORMAT_FALSE = 0xc2,
	FORMAT_TRUE = 0xc3,
	FORMAT_BIN8 = 0xc4,
	FORMAT_BIN16 = 0xc5,
	FORMAT_UINT8 = 0xcc,
	FORMAT_UINT16 = 0xcd,
	FORMAT_UINT32 = 0xce,
	FORMAT_UINT64 = 0xcf,
	FORMAT_ARRAY16 = 0xdc,
	FORMAT_ARRAY32 = 0xdd,
	FORMAT_MAP16 = 0xde,
	FORMAT_MAP32 = 0xdf
};

#define MAX_FIXINT 127
#define MAX_FIXARRAY_ITEMS 15
#define MAX_FIXSTR_BYTES 31
