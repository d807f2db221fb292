#include "tokenizer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "unicode_classes.h"

#define NONE UINT32_MAX // as an ID, and so as a rank that loses to every other

// The vocabulary

enum { MAGIC = 20240328, HEADER_SIZE = 1024, GPT2_SIZE = 50257 };

struct Tokenizer {
    uint32_t count, end_of_text;
    uint8_t *data;          // the file after its header
    const uint8_t **tokens; // by ID, into `data`: a length byte, then the token
    uint32_t *slots;        // a hash table of the ordinary tokens' IDs
    size_t slot_count;      // a power of two
};

static uint32_t *slot_for(const Tokenizer *t, const uint8_t *bytes, size_t size) {
    uint32_t hash = 2166136261u; // FNV-1a
    for (size_t i = 0; i < size; i++) hash = (hash ^ bytes[i]) * 16777619u;
    for (size_t at = hash;; at++) {
        uint32_t *slot = &t->slots[at & (t->slot_count - 1)];
        if (*slot == NONE) return slot;
        const uint8_t *token = t->tokens[*slot];
        if (token[0] == size && !memcmp(token + 1, bytes, size)) return slot;
    }
}

static uint32_t find(const Tokenizer *t, const uint8_t *bytes, size_t size) {
    return size > LONGEST_TOKEN ? NONE : *slot_for(t, bytes, size);
}

static uint32_t little_endian(const uint8_t *b) {
    return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

static const char *read_tokens(Tokenizer *t, FILE *file) {
    uint8_t header[HEADER_SIZE];
    if (!fread(header, sizeof header, 1, file) || little_endian(header) != MAGIC)
        return "not an llm.c tokenizer file";
    uint32_t version = little_endian(header + 4);
    if (version != 1 && version != 2) return "unknown version of the file format";
    t->count = little_endian(header + 8);
    t->end_of_text = version == 1 ? GPT2_SIZE - 1 : little_endian(header + 12);
    if (t->end_of_text >= t->count) return "the end-of-text ID is not a token";

    long end = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    if (end < HEADER_SIZE || fseek(file, HEADER_SIZE, SEEK_SET)) return "cannot read the file";
    size_t size = (size_t)end - HEADER_SIZE, at = 0;
    if (t->count > size / 2) return "the file is cut short";
    for (t->slot_count = 4; t->slot_count / 4 < t->count;) t->slot_count *= 2;
    t->data = malloc(size);
    t->tokens = calloc(t->count, sizeof *t->tokens);
    t->slots = calloc(t->slot_count, sizeof *t->slots);
    if (!t->data || !t->tokens || !t->slots) return "out of memory";
    if (!fread(t->data, size, 1, file)) return "cannot read the file";
    memset(t->slots, 0xff, t->slot_count * sizeof *t->slots);

    for (uint32_t id = 0; id < t->count; id++) {
        if (at == size || t->data[at] >= size - at) return "the file is cut short";
        const uint8_t *token = t->tokens[id] = t->data + at;
        if (!token[0]) return "a token is empty";
        if (id != t->end_of_text) *slot_for(t, token + 1, token[0]) = id;
        at += 1u + token[0];
    }
    for (int byte = 0; byte < 256; byte++)
        if (find(t, &(uint8_t){(uint8_t)byte}, 1) == NONE) return "a byte has no token";
    return at == size ? NULL : "bytes follow the last token";
}

Tokenizer *tokenizer_load(const char *path, const char **problem) {
    FILE *file = fopen(path, "rb");
    Tokenizer *t = calloc(1, sizeof *t);
    *problem = !file ? "cannot open the file" : !t ? "out of memory" : read_tokens(t, file);
    if (file) fclose(file);
    if (!*problem) return t;
    tokenizer_free(t);
    return NULL;
}

void tokenizer_free(Tokenizer *t) {
    if (t) free(t->data), free(t->tokens), free(t->slots), free(t);
}

const uint8_t *tokenizer_token(const Tokenizer *t, uint64_t id, size_t *size) {
    if (id >= t->count) return NULL;
    *size = t->tokens[id][0];
    return t->tokens[id] + 1;
}

// UTF-8

enum { ILL_FORMED = 0x110000, CUT_SHORT }; // not code points, so they are in no class

// Reads one character, or else the longest run of bytes that could have begun one.
static size_t read_character(const uint8_t *text, size_t size, uint32_t *code) {
    uint8_t lead = text[0];
    *code = lead < 0x80 ? lead : ILL_FORMED;
    if (lead < 0xc2 || lead > 0xf4) return 1;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    // These limits on the second byte rule out overlong forms, surrogates and U+110000 onwards.
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    uint32_t value = lead & (0x7fu >> length);
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf) {
        if (i == size) *code = CUT_SHORT;
        if (i == size || text[i] < low || text[i] > high) return i;
        value = value << 6 | (text[i] & 0x3fu);
    }
    *code = value;
    return length;
}

static const uint8_t REPLACEMENT[3] = {0xef, 0xbf, 0xbd};

size_t text_stream_feed(TextStream *stream, const uint8_t *bytes, size_t size, uint8_t *out) {
    size_t written = 0;
    for (size_t i = 0; i < size; i++) {
        stream->held[stream->size++] = bytes[i];
        while (stream->size) {
            uint32_t code;
            size_t used = read_character(stream->held, stream->size, &code);
            if (code == CUT_SHORT) break;
            size_t length = code == ILL_FORMED ? sizeof REPLACEMENT : used;
            memcpy(out + written, code == ILL_FORMED ? REPLACEMENT : stream->held, length);
            written += length;
            memmove(stream->held, stream->held + used, stream->size -= used);
        }
    }
    return written;
}

size_t text_stream_flush(TextStream *stream, uint8_t *out) {
    size_t length = stream->size ? sizeof REPLACEMENT : 0;
    memcpy(out, REPLACEMENT, length);
    stream->size = 0;
    return length;
}

// Splitting, as by the pattern
//     's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+

static size_t first_piece(const uint8_t *text, size_t size) {
    static const char *const CONTRACTIONS[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d", NULL};
    for (const char *const *each = CONTRACTIONS; text[0] == '\'' && *each; each++)
        if (strlen(*each) <= size && !memcmp(text, *each, strlen(*each))) return strlen(*each);

    // Anything else is a run of one class, which a single space may lead.
    uint32_t code;
    size_t last = text[0] == ' ' && size > 1;
    size_t end = last + read_character(text + last, size - last, &code);
    uint32_t classes = unicode_classes(code);
    while (end < size) {
        size_t length = read_character(text + end, size - end, &code);
        if (unicode_classes(code) != classes) break;
        last = end;
        end += length;
    }
    // A run of white space leaves its last character to whatever follows.
    return classes == UC_SPACE && end < size && last > 0 ? last : end;
}

// Merging: join the neighbours that spell the lowest ID, the leftmost of equals, until none do.

typedef struct {
    uint32_t before, after; // where the neighbouring parts start
    uint32_t rank;          // the ID of this part joined with the next
} Part;

typedef struct {
    Part *parts;    // by the offset at which each starts
    uint64_t *heap; // of rank << 32 | offset, the least first
    size_t queued;
} Merger;

static void push(Merger *m, uint64_t entry) {
    size_t at = m->queued++;
    for (; at && entry < m->heap[(at - 1) / 2]; at = (at - 1) / 2)
        m->heap[at] = m->heap[(at - 1) / 2];
    m->heap[at] = entry;
}

static uint64_t pop(Merger *m) {
    uint64_t least = m->heap[0], entry = m->heap[--m->queued];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < m->queued; at = child) {
        child += child + 1 < m->queued && m->heap[child + 1] < m->heap[child];
        if (entry <= m->heap[child]) break;
        m->heap[at] = m->heap[child];
    }
    m->heap[at] = entry;
    return least;
}

static void rank_pair(const Tokenizer *t, Merger *m, const uint8_t *piece, uint32_t size,
                      uint32_t at) {
    Part *part = &m->parts[at];
    part->rank = part->after < size ? find(t, piece + at, m->parts[part->after].after - at) : NONE;
    if (part->rank != NONE) push(m, (uint64_t)part->rank << 32 | at);
}

static size_t merge(const Tokenizer *t, Merger *m, const uint8_t *piece, uint32_t size,
                    uint32_t *ids) {
    if ((ids[0] = find(t, piece, size)) != NONE) return 1;
    Part *parts = m->parts;
    for (uint32_t at = 0; at < size; at++) parts[at] = (Part){at - 1, at + 1, NONE};
    for (uint32_t at = 0; at < size; at++) rank_pair(t, m, piece, size, at);
    while (m->queued) {
        uint64_t entry = pop(m);
        uint32_t at = (uint32_t)entry, gone = parts[at].after;
        if (parts[at].rank != entry >> 32) continue; // the pair has changed since it was queued
        parts[gone].rank = NONE;
        parts[at].after = parts[gone].after;
        if (parts[at].after < size) parts[parts[at].after].before = at;
        rank_pair(t, m, piece, size, at);
        if (at > 0) rank_pair(t, m, piece, size, parts[at].before);
    }
    size_t count = 0;
    for (uint32_t at = 0; at < size; at = parts[at].after)
        ids[count++] = find(t, piece + at, parts[at].after - at);
    return count;
}

// Encoding

// Where the end-of-text token is next spelled, or `size`.
static size_t next_special(const Tokenizer *t, const uint8_t *text, size_t at, size_t size) {
    const uint8_t *token = t->tokens[t->end_of_text];
    for (; token[0] <= size - at; at++)
        if (text[at] == token[1] && !memcmp(text + at, token + 1, token[0])) return at;
    return size;
}

bool tokenizer_encode(const Tokenizer *t, const uint8_t *text, size_t size, bool special,
                      uint32_t *ids, size_t *count) {
    *count = 0;
    if (size >= NONE || size >= SIZE_MAX / 16) return false;
    // Each merge takes one entry off the heap and adds at most two.
    Merger m = {malloc((size + 1) * sizeof(Part)), malloc((2 * size + 1) * sizeof(uint64_t)), 0};
    bool ok = m.parts && m.heap;
    for (size_t at = 0; ok && at < size;) {
        // The text before a special token is split as if it ended there.
        size_t stop = special ? next_special(t, text, at, size) : size;
        for (size_t length; at < stop; at += length) {
            length = first_piece(text + at, stop - at);
            *count += merge(t, &m, text + at, (uint32_t)length, ids + *count);
        }
        if (stop < size) {
            ids[(*count)++] = t->end_of_text;
            at += t->tokens[t->end_of_text][0];
        }
    }
    free(m.parts), free(m.heap);
    return ok;
}
