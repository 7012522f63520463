#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/message.h"

enum { PIPE_BYTES = 1 << 20, COPY_BYTES = 64 << 10 };

static bool read_file(tsum_input *input, int64_t position, void *buffer, size_t size, size_t *got) {
    if (!input->is_terminal) tsum_show_progress(position, input->size);
    ssize_t count = TEMP_FAILURE_RETRY(read(input->fd, buffer, size));
    *got = (size_t)count;
    return count >= 0 || TSUM_REFUSE("%s", strerror(errno));
}

static bool read_fully(tsum_input *input, unsigned char *buffer, size_t size, size_t *got) {
    for (size_t count = 0; *got < size && !input->ended; *got += count) {
        size_t room = size - *got;
        if (input->fd < 0
                ? !input->stream.pull(input->stream.state, buffer + *got, room, &count)
                : !read_file(input, input->position + (int64_t)*got, buffer + *got, room, &count))
            return false;
        input->ended = count == 0;
    }
    return true;
}

bool tsum_input_open(tsum_input *input, const char *path) {
    bool standard = strcmp(path, "-") == 0;
    *input = (tsum_input){.name = standard ? "stdin" : path, .size = -1};
    tsum_set_subject(input->name);
    input->fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0) return TSUM_REFUSE("%s", strerror(errno));
    input->is_terminal = isatty(input->fd);
    /* Only a hint: a larger pipe means fewer switches between the writer and us. */
    if (S_ISFIFO(status.st_mode)) (void)fcntl(input->fd, F_SETPIPE_SZ, PIPE_BYTES);
    if (S_ISREG(status.st_mode)) {
        input->origin = lseek(input->fd, 0, SEEK_CUR);
        if (input->origin >= 0 && status.st_size > input->origin)
            input->size = status.st_size - input->origin;
    }
    return read_fully(input, input->head, sizeof input->head, &input->head_size);
}

bool tsum_input_open_stream(tsum_input *input, const char *name, int64_t size, tsum_stream stream) {
    *input = (tsum_input){.name = name, .fd = -1, .stream = stream, .size = size};
    return read_fully(input, input->head, sizeof input->head, &input->head_size);
}

void tsum_input_close(tsum_input *input) {
    if (input->stream.close) input->stream.close(input->stream.state);
    if (input->fd >= 0) (void)close(input->fd);
}

bool tsum_input_starts_with(const tsum_input *input, const char *magic) {
    for (size_t i = 0; magic[i]; i++)
        if (i == input->head_size || (magic[i] != '?' && magic[i] != (char)input->head[i]))
            return false;
    return true;
}

bool tsum_input_read(tsum_input *input, void *buffer, size_t size, size_t *got) {
    *got = 0;
    if (input->position < (int64_t)input->head_size) {
        size_t left = input->head_size - (size_t)input->position;
        *got = size < left ? size : left;
        memcpy(buffer, input->head + input->position, *got);
    }
    if (!read_fully(input, buffer, size, got)) return false;
    input->position += (int64_t)*got;
    return true;
}

bool tsum_input_peek(const tsum_input *input, int64_t ahead, void *buffer, size_t size) {
    return pread(input->fd, buffer, size, input->origin + input->position + ahead) == (ssize_t)size;
}

bool tsum_input_read_header(tsum_input *input, void *buffer, size_t size) {
    size_t got = 0;
    return tsum_input_read(input, buffer, size, &got) &&
           (got == size || TSUM_REFUSE("the file is truncated in its header"));
}

/* Reads up to `position`, or to the end. `copy` may be NULL; its owner looks for write errors. */
static bool read_up_to(tsum_input *input, int64_t position, FILE *copy) {
    char buffer[COPY_BYTES];
    for (size_t got = 1; got && input->position < position && !(copy && ferror(copy));) {
        size_t size = (size_t)tsum_min(position - input->position, COPY_BYTES);
        if (!tsum_input_read(input, buffer, size, &got)) return false;
        if (copy) (void)fwrite(buffer, 1, got, copy);
    }
    return true;
}

static bool refuse_to_copy(void) {
    return TSUM_REFUSE("cannot copy the input to a temporary file: %s", strerror(errno));
}

bool tsum_input_make_seekable(tsum_input *input) {
    if (tsum_input_is_seekable(input)) return true;
    FILE *copy = tmpfile();
    if (!copy) return refuse_to_copy();
    bool ok = read_up_to(input, INT64_MAX, copy) &&
              ((fflush(copy) == 0 && !ferror(copy)) || refuse_to_copy());
    if (input->fd >= 0) (void)close(input->fd);
    input->fd = dup(fileno(copy));
    input->origin = 0;
    input->size = input->position;
    ok = ok && (input->fd >= 0 || refuse_to_copy());
    (void)fclose(copy);
    return ok && tsum_input_seek(input, 0);
}

bool tsum_input_seek(tsum_input *input, int64_t position) {
    if (!tsum_input_is_seekable(input)) return read_up_to(input, position, NULL);
    input->position = position;
    input->ended = false;
    int64_t unread = input->origin + tsum_max(position, (int64_t)input->head_size);
    return lseek(input->fd, unread, SEEK_SET) >= 0 || TSUM_REFUSE("%s", strerror(errno));
}
