#include "cli/unpack.h"

#include <stdlib.h>

#include "cli/message.h"

#ifdef TSUM_HAS_ZLIB
#include <zlib.h>

enum { BLOCK_BYTES = 128 << 10 };

/* zlib is told of the wrapping around the stream by the size of the window. */
enum { ZIP_WINDOW = -MAX_WBITS, GZIP_WINDOW = MAX_WBITS + 16 };

typedef struct {
    tsum_input *source;
    tsum_packing left; /* the sizes count down */
    bool is_gzip;      /* which has its sizes and checksums within it */
    bool at_end;       /* of a stream */
    uLong crc;
    z_stream stream;
    Bytef block[BLOCK_BYTES];
} unpacker;

static bool read_packed(unpacker *self, void *buffer, size_t size, size_t *got) {
    size = (size_t)tsum_min((int64_t)size, self->left.packed_size);
    if (!tsum_input_read(self->source, buffer, size, got)) return false;
    self->left.packed_size -= (int64_t)*got;
    return true;
}

static bool inflate_some(void *state, void *buffer, size_t size, size_t *got) {
    unpacker *self = state;
    z_stream *stream = &self->stream;
    stream->next_out = buffer;
    stream->avail_out = (uInt)tsum_min((int64_t)size, BLOCK_BYTES);
    for (*got = 0; *got == 0; *got = (size_t)(stream->next_out - (Bytef *)buffer)) {
        if (stream->avail_in == 0) {
            size_t count = 0;
            if (!read_packed(self, self->block, BLOCK_BYTES, &count)) return false;
            stream->next_in = self->block;
            stream->avail_in = (uInt)count;
        }
        if (self->at_end && (!self->is_gzip || stream->avail_in == 0)) break;
        /* After one gzip stream may come zeros that pad the file, or another stream. */
        if (self->at_end && *stream->next_in == 0) {
            stream->next_in++;
            stream->avail_in--;
            continue;
        }
        if (self->at_end) (void)inflateReset(stream);
        int status = inflate(stream, Z_NO_FLUSH);
        if (status == Z_BUF_ERROR) return TSUM_REFUSE("the compressed data is truncated");
        if (status != Z_OK && status != Z_STREAM_END)
            return TSUM_REFUSE("the compressed data is damaged: %s",
                               stream->msg ? stream->msg : zError(status));
        self->at_end = status == Z_STREAM_END;
    }
    return true;
}

static bool pull_member(void *state, void *buffer, size_t size, size_t *got) {
    unpacker *self = state;
    if (self->left.is_deflated ? !inflate_some(self, buffer, size, got)
                               : !read_packed(self, buffer, size, got))
        return false;
    self->crc = crc32_z(self->crc, buffer, *got);
    self->left.size -= (int64_t)*got;
    if (*got ? self->left.size < 0 : self->left.size > 0)
        return TSUM_REFUSE("the array is damaged: its size is not the one that the archive lists");
    return *got || self->crc == self->left.crc ||
           TSUM_REFUSE("the array is damaged: its checksum is wrong");
}

static void close_unpacker(void *state) {
    (void)inflateEnd(&((unpacker *)state)->stream);
    free(state);
}

static bool unpack(tsum_input *source, tsum_packing packing, bool is_gzip, tsum_input *contents) {
    unpacker *self = tsum_reallocate(NULL, sizeof *self); /* clearing the block would be wasted */
    memset(self, 0, offsetof(unpacker, block));
    self->source = source;
    self->left = packing;
    self->is_gzip = is_gzip;
    tsum_stream stream = {self, is_gzip ? inflate_some : pull_member, close_unpacker};
    *contents = (tsum_input){.fd = -1, .stream = stream};
    int status = inflateInit2(&self->stream, is_gzip ? GZIP_WINDOW : ZIP_WINDOW);
    return status == Z_OK ? tsum_input_open_stream(contents, source->name, packing.size, stream)
                          : TSUM_REFUSE("zlib cannot start: %s", zError(status));
}

#else

static bool unpack(tsum_input *source, tsum_packing packing, bool is_gzip, tsum_input *contents) {
    (void)source, (void)packing;
    *contents = (tsum_input){.fd = -1};
    return TSUM_REFUSE("this truesum was built without zlib; build it again with zlib's headers "
                       "installed, or pipe the file through %s",
                       is_gzip ? "zcat" : "unzip -p, one member at a time");
}

#endif

bool tsum_unpack_gzip(tsum_input *source, tsum_input *contents) {
    return unpack(source, (tsum_packing){.packed_size = INT64_MAX, .size = -1}, true, contents);
}

bool tsum_unpack_member(tsum_input *source, tsum_packing packing, tsum_input *contents) {
    return unpack(source, packing, false, contents);
}
