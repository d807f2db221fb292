// Usage: java OpenNlp VOCAB.TXT
// The package gives tokens and not IDs, always between [CLS] and [SEP]. It has no decoder.
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import opennlp.tools.tokenize.WordpieceTokenizer;

public class OpenNlp extends TokconformAdapter {
    // BERT's longest word. The package's default is 50.
    static final int MAX_WORD_LENGTH = 100;

    public static void main(String[] args) throws Exception {
        var ids = new HashMap<String, Integer>();
        var tokens = Files.readAllLines(Path.of(args[0]));
        for (int id = 0; id < tokens.size(); id++) ids.put(tokens.get(id), id);
        var tokenizer = new WordpieceTokenizer(ids.keySet(), MAX_WORD_LENGTH);
        encoder("encode_wrapped", text -> Arrays.stream(tokenizer.tokenize(text)).mapToInt(ids::get).toArray());
        serve();
    }
}
