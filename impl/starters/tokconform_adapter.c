// Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
// Each call returns NULL, or a message if it failed. Its result comes from malloc; main frees it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char UNSUPPORTED[] = "unsupported";

// `text` is UTF-8 and may hold NUL. A special token's spelling is ordinary text. Add no BOS or EOS.
static const char *encode(const char *text, size_t size, int **ids, size_t *count) {
    (void)text, (void)size, (void)ids, (void)count;
    return UNSUPPORTED; // YOUR CALL: set *ids and *count to the token IDs
}

// Special tokens are spelled out.
static const char *decode(const int *ids, size_t count, char **text, size_t *size) {
    (void)ids, (void)count, (void)text, (void)size;
    return UNSUPPORTED; // YOUR CALL: set *text and *size to the exact bytes
}

static const struct operation {
    const char *name;
    const char *(*encoder)(const char *text, size_t size, int **ids, size_t *count);
    const char *(*limited)(size_t limit, char **texts, size_t *sizes, int **ids, size_t *count);
    const char *(*decoder)(const int *ids, size_t count, char **text, size_t *size);
} OPERATIONS[] = {
    {.name = "encode", .encoder = encode},
    {.name = "decode", .decoder = decode},
    // Add a row for whatever else your tokenizer does:
    // "encode_special"    .encoder  special tokens are recognised
    // "encode_wrapped"    .encoder  and BOS, EOS and the like are added
    // "encode_offsets"    .encoder  as encode_special: ID, first byte, end, for each token
    // "encode_truncated"  .limited  as encode_wrapped, cut to the limit
    // "encode_pair"       .limited  two texts: ID, type ID, for each token. A limit of 0 is none
    // "decode_plain"      .decoder  text, with U+FFFD for what is ill-formed and no special tokens
    {0},
};

static void serve(void);

int main(void) {
    // Load your tokenizer here, once. Arguments from tokconform.toml's `port` arrive in argv.
    serve();
}

// The rest is the protocol.

static size_t read_number(void) {
    size_t number;
    if (scanf("%zu", &number) != 1) exit(1);
    return number;
}

// A text is a count of bytes and, unless that is 0, their hex.
static char *read_text(size_t *size) {
    char *text = calloc((*size = read_number()) + 1, 1);
    for (size_t i = 0; text && i < *size; i++)
        if (scanf("%2hhx", (unsigned char *)&text[i]) != 1) exit(1);
    if (!text) exit(1);
    return text;
}

static void answer(const char *number, const struct operation *op) {
    const char *problem = UNSUPPORTED;
    char *texts[2] = {0};
    size_t sizes[2] = {0}, count = 0, limit = op->limited ? read_number() : 0;
    int *ids = NULL;
    if (op->encoder || op->limited) texts[0] = read_text(&sizes[0]);
    if (op->limited && !strcmp(op->name, "encode_pair")) texts[1] = read_text(&sizes[1]);
    if (op->decoder && !(ids = calloc((count = read_number()) + 1, sizeof *ids))) exit(1);
    for (size_t i = 0; i < count; i++) ids[i] = (int)read_number();
    for (int c = 0; c != '\n' && c != EOF;) c = getchar();

    if (op->encoder) problem = op->encoder(texts[0], sizes[0], &ids, &count);
    if (op->limited) problem = op->limited(limit, texts, sizes, &ids, &count);
    if (op->decoder) problem = op->decoder(ids, count, &texts[0], &sizes[0]);
    printf("%s %s", number, !problem ? "ok" : problem == UNSUPPORTED ? problem : "error ");
    if (problem && problem != UNSUPPORTED)
        for (const char *c = problem; *c; c++) putchar(*c >= ' ' && *c <= '~' ? *c : ' ');
    for (size_t i = 0; !problem && i < (op->decoder ? sizes[0] : count); i++)
        op->decoder ? printf(i ? "%02x" : " %02x", texts[0][i] & 0xff) : printf(" %d", ids[i]);
    putchar('\n');
    free(texts[0]), free(texts[1]), free(ids);
}

static void serve(void) {
    const struct operation *op;
    fputs("ready 1", stdout);
    for (op = OPERATIONS; op->name; op++) printf(" %s", op->name);
    putchar('\n');
    for (char number[32], name[64]; fflush(stdout) == 0 && scanf("%31s %63s", number, name) == 2;) {
        for (op = OPERATIONS; op->name && strcmp(op->name, name);) op++;
        answer(number, op);
    }
}
