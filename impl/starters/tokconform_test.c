// Tests a tokenizer against the vectors in the files that are its arguments.
// Fill in the two lines marked YOUR CALL. To accept a failure, add "known_to_fail": true to its line.
#define _POSIX_C_SOURCE 200809L // for getline
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char SKIP[] = "not offered";

struct vector {
    char *vocabulary, *probe, *op, *text, *second; // NULL where absent. A text may hold NUL.
    size_t size, second_size, limit, count;
    int *ids;
};

// Sets *ids, or for decoding *text, to memory from malloc, and *count to its length.
// Returns NULL, or a message if it failed.
static const char *answer(const struct vector *v, int **ids, char **text, size_t *count) {
    (void)ids, (void)text, (void)count;
    // Use your tokenizer for v->vocabulary. If v->probe names a folder, which is beside the file
    // of vectors, load the files there instead.
    if (v->probe) return SKIP;
    if (!strcmp(v->op, "encode")) { // A special token's spelling is ordinary text. Add no BOS or EOS.
        return SKIP; // YOUR CALL: set *ids and *count to the token IDs of v->text and v->size
    }
    if (!strcmp(v->op, "decode")) {
        return SKIP; // YOUR CALL: set *text and *count to the exact bytes of v->ids and v->count
    }
    // Add each other operation of your adapter. Some take v->second and v->limit.
    // For offsets and pairs, give all the IDs, and after them all the spans or type IDs.
    return SKIP;
}

// The rest reads the files.

// The line from a key's value on. A string cannot hold the key, since its quotes are escaped.
static const char *value(const char *line, const char *key) {
    char quoted[32];
    size_t size = (size_t)sprintf(quoted, "\"%s\"", key);
    for (const char *at = line; (at = strstr(at, quoted));) {
        at += size + strspn(at + size, " \t");
        if (*at == ':') return at + strspn(at, ": \t");
    }
    return NULL;
}

static char *string(const char *line, const char *key, size_t *size) {
    const char *at = value(line, key), *escapes = "b\bf\fn\nr\rt\t", *escape;
    char *text = at ? calloc(strlen(at) + 1, 1) : NULL, *end = text;
    if (!text) return NULL;
    for (at++; *at && *at != '"'; at++) {
        unsigned code, low;
        int used = 0;
        if (*at == '\\' && sscanf(at, "\\u%4x%n", &code, &used) == 1) {
            at += used - 1;
            if (code >> 10 == 0x36 && sscanf(at + 1, "\\u%4x%n", &low, &used) == 1)
                code = 0x10000 + ((code & 1023) << 10) + (low & 1023), at += used;
            int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
            *end++ = (char)((more ? 0xff80 >> more : 0) | code >> 6 * more);
            while (more--) *end++ = (char)(0x80 | (code >> 6 * more & 63));
        } else if (*at == '\\' && at[1]) {
            *end++ = (escape = strchr(escapes, *++at)) ? escape[1] : *at;
        } else {
            *end++ = *at;
        }
    }
    if (size) *size = (size_t)(end - text);
    return text;
}

// All the numbers in a key's value, however they are nested.
static int *numbers(const char *line, const char *key, size_t *count) {
    const char *at = value(line, key);
    int *found = calloc(strlen(line) + 1, sizeof *found);
    char *end, last = at && *at == '{' ? '}' : ']';
    for (*count = 0; at && *at && *at != last; at++)
        if (*at >= '0' && *at <= '9') found[(*count)++] = (int)strtoul(at, &end, 10), at = end - 1;
    return found;
}

static int judged, known, skipped, failed;

static void judge(const char *path, int number, const char *line, const char *header) {
    const char *limit = value(line, "limit"), *mark = value(line, "known_to_fail");
    struct vector v = {.probe = string(line, "probe", NULL), .op = string(line, "op", NULL)};
    if (!v.op) printf("%s:%d: this vector has no \"op\"\n", path, number), exit(1);
    v.vocabulary = string(value(line, "vocabulary") ? line : header, "vocabulary", NULL);
    v.text = string(line, "text", &v.size), v.second = string(line, "second", &v.second_size);
    v.ids = numbers(line, "ids", &v.count), v.limit = limit ? strtoul(limit, NULL, 10) : 0;
    size_t size = 0, wanted, count = 0;
    int *expected = numbers(line, "expected", &wanted), *ids = NULL, decodes = *v.op == 'd';
    char *raw = string(line, "hex", &size), *text = NULL;
    size /= 2;
    for (size_t i = 0; i < size; i++) raw[i] = (char)strtol((char[]){raw[2 * i], raw[2 * i + 1], 0}, NULL, 16);
    if (raw && !decodes) v.text = raw, v.size = size, raw[size] = 0, raw = NULL;

    const char *problem = answer(&v, &ids, &text, &count);
    int right = !problem && count == (decodes ? size : wanted), marked = mark && *mark == 't';
    for (size_t i = 0; right && i < count; i++) right = decodes ? text[i] == raw[i] : ids[i] == expected[i];
    right |= !value(line, "expected"); // A vector that expects nothing must only not crash.
    problem == SKIP ? skipped++ : judged++;
    if (problem != SKIP && right && marked) {
        failed++, printf("%s:%d passes now: remove its \"known_to_fail\"\n", path, number);
    } else if (problem != SKIP && marked) {
        known++;
    } else if (problem != SKIP && !right) {
        failed++, printf("%s:%d: got %s", path, number, problem ? problem : "");
        for (size_t i = 0; !problem && i < count && i < 50; i++)
            decodes ? printf("%02x", text[i] & 255) : printf("%d ", ids[i]);
        printf("\n%.400s\n", line);
    }
    void *used[] = {v.vocabulary, v.probe, v.op, v.text, v.second, v.ids, expected, ids, raw, text};
    for (size_t i = 0; i < sizeof used / sizeof *used; i++) free(used[i]);
}

int main(int argc, char **argv) {
    // Load your tokenizer here, once.
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (!file) return perror(argv[i]), 1;
        char *line = NULL, *header = strdup("");
        size_t room = 0;
        for (int number = 1; getline(&line, &room, file) > 0; number++) {
            line[strcspn(line, "\r\n")] = 0;
            if (value(line, "tokconform")) free(header), header = strdup(line);
            else if (line[strspn(line, " \t")]) judge(argv[i], number, line, header);
        }
        free(line), free(header), fclose(file);
    }
    printf("%d vectors judged, %d known to fail, %d skipped\n", judged, known, skipped);
    if (!judged) puts("No vector was judged. Fill in YOUR CALL, and name the files of vectors.");
    return failed || !judged;
}
