// Usage: java Tribuo VOCAB.TXT
// This is for an uncased model. The package gives tokens as strings, and has no decoder.
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Set;
import java.util.stream.IntStream;
import org.tribuo.util.tokens.impl.wordpiece.Wordpiece;
import org.tribuo.util.tokens.impl.wordpiece.WordpieceBasicTokenizer;
import org.tribuo.util.tokens.impl.wordpiece.WordpieceTokenizer;

public class Tribuo extends TokconformAdapter {
    public static void main(String[] args) throws Exception {
        var ids = new HashMap<String, Integer>();
        for (var line : Files.readAllLines(Path.of(args[0]))) ids.put(line, ids.size());
        var special = Set.of("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]");
        var tokenizer = new WordpieceTokenizer(
                new Wordpiece(ids.keySet()), new WordpieceBasicTokenizer(), true, true, special);
        encoder("encode_special", text -> tokenizer.tokenize(text).stream()
                .mapToInt(token -> ids.get(token.text)).toArray());
        encoder("encode_offsets", text -> tokenizer.tokenize(text).stream()
                .flatMapToInt(token -> IntStream.of(
                        ids.get(token.text), characters(text, token.start), characters(text, token.end)))
                .toArray());
        serve("offsets=chars");
    }

    // The benchmark does not read UTF-16 indices. One that is past the end stays so.
    static int characters(String text, int index) {
        int inside = Math.min(index, text.length());
        return text.codePointCount(0, inside) + index - inside;
    }
}
