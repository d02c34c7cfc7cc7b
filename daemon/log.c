/* Logging to the journal or to standard error. */
#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Its macros would name this file as the source of every entry. */
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#define TEXT_BYTES 1024
#define ESCAPE_BYTES 4
#define MAX_FIELDS 7

/* Without it, sending succeeds and does nothing. */
#define JOURNAL_SOCKET "/run/systemd/journal/socket"

/* The second byte of a C1 control, such as the one-character CSI, tells it from other UTF-8. */
static bool is_control(const unsigned char *text, size_t at)
{
	bool is_c1 = (text[at] == 0xc2 && (text[at + 1] & 0xe0) == 0x80) ||
		     (at > 0 && text[at - 1] == 0xc2 && (text[at] & 0xe0) == 0x80);
	return text[at] < ' ' || text[at] == 0x7f || is_c1;
}

static void text_escape(const char *text, char *ret_text)
{
	for (size_t at = 0; text[at]; at++) {
		if (is_control((const unsigned char *)text, at))
			ret_text +=
				snprintf(ret_text, ESCAPE_BYTES + 1, "\\x%02x", text[at] & 0xff);
		else
			*ret_text++ = text[at];
	}
	*ret_text = '\0';
}

/* Every program that a service starts inherits the variable, wherever its own output goes. */
static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat st;
	if (!stream || fstat(STDERR_FILENO, &st) < 0)
		return false;
	char ours[64];
	snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
	return strcmp(stream, ours) == 0;
}

struct entry {
	struct iovec fields[MAX_FIELDS];
	int count;
	size_t used_bytes;
	char bytes[(ESCAPE_BYTES + 1) * TEXT_BYTES];
};

PRINTF_LIKE(2, 3) static void field_add(struct entry *entry, const char *format, ...)
{
	char *field = entry->bytes + entry->used_bytes;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(field, sizeof entry->bytes - entry->used_bytes, format, arguments);
	va_end(arguments);
	entry->fields[entry->count++] = (struct iovec){field, strlen(field)};
	entry->used_bytes += strlen(field);
}

static bool journal_send(int priority, struct log_fields fields, const char *text)
{
	struct entry entry = {0};
	field_add(&entry, "MESSAGE=%s", text);
	field_add(&entry, "PRIORITY=%d", priority);
	field_add(&entry, "SYSLOG_IDENTIFIER=griddled");
	if (fields.event)
		field_add(&entry, "GRIDDLE_EVENT=%s", fields.event);
	if (fields.code)
		field_add(&entry, "GRIDDLE_ERROR=%s", error_code_name(fields.code));
	if (fields.client) {
		field_add(&entry, "GRIDDLE_CLIENT_UID=%u", fields.client->uid);
		field_add(&entry, "GRIDDLE_CLIENT_PID=%d", fields.client->pid);
	}
	return access(JOURNAL_SOCKET, W_OK) == 0 &&
	       sd_journal_sendv(entry.fields, entry.count) == 0;
}

void log_entry(int priority, struct log_fields fields, const char *format, ...)
{
	char text[TEXT_BYTES], escaped[ESCAPE_BYTES * TEXT_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	text_escape(text, escaped);

	if (!stderr_is_journal())
		fprintf(stderr, "griddled: %s\n", escaped);
	else if (!journal_send(priority, fields, escaped))
		fprintf(stderr, "<%d>%s\n", priority, escaped);
}

void *must_have(void *memory)
{
	if (!memory) {
		log_line(LOG_CRIT, "out of memory");
		abort();
	}
	return memory;
}

char *must_format(const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return must_have(length < 0 ? NULL : text);
}
