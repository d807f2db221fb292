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

int main(void) {
    // Load your tokenizer here, once. Arguments from tokconform.toml's `port` arrive in argv.
    char number[32], op[64];
    puts("ready 1 encode decode");
    for (size_t n; fflush(stdout) == 0 && scanf("%31s %63s %zu", number, op, &n) == 3;) {
        int encoding = !strcmp(op, "encode"), decoding = !strcmp(op, "decode"), *ids = NULL;
        char *text = NULL;
        size_t made = 0;
        if (encoding && !(text = calloc(n + 1, 1))) return 1;
        if (decoding && !(ids = calloc(n + 1, sizeof *ids))) return 1;
        for (size_t i = 0; encoding && i < n; i++)
            if (scanf("%2hhx", (unsigned char *)&text[i]) != 1) return 1;
        for (size_t i = 0; decoding && i < n; i++)
            if (scanf("%d", &ids[i]) != 1) return 1;
        for (int c = 0; c != '\n' && c != EOF;) c = getchar();

        const char *problem = encoding ? encode(text, n, &ids, &made)
                            : decoding ? decode(ids, n, &text, &made) : UNSUPPORTED;
        printf("%s %s", number, !problem ? "ok" : problem == UNSUPPORTED ? problem : "error ");
        if (problem && problem != UNSUPPORTED)
            for (const char *c = problem; *c; c++) putchar(*c >= ' ' && *c <= '~' ? *c : ' ');
        for (size_t i = 0; !problem && i < made; i++)
            encoding ? printf(" %d", ids[i]) : printf(i ? "%02x" : " %02x", text[i] & 0xff);
        putchar('\n');
        free(text), free(ids);
    }
}
