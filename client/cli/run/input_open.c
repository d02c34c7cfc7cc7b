/* Hands a recognized input to the reader of text or of binary data. */
#include "input_open.h"

#include "format/recognize.h"
#include "text/text.h"

int input_open(struct input *input, const char *path, const struct input_options *options)
{
	enum input_format format = INPUT_BY_CONTENT;
	int status = recognize_path(input, path, options, &format);
	if (status)
		return status;
	return format == INPUT_TEXT ? text_open_input(input, options)
				    : binary_open(input, format, options);
}
