// Usage: java OpenNlp VOCAB.TXT
// The package always wraps, and has no decoder. It does not lower text, so it needs a cased model.
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import opennlp.tools.tokenize.WordpieceTokenizer;

public class OpenNlp extends TokconformAdapter {
    public static void main(String[] args) throws Exception {
        var ids = new HashMap<String, Integer>();
        for (String token : Files.readAllLines(Path.of(args[0]))) ids.put(token, ids.size());
        var tokenizer = new WordpieceTokenizer(ids.keySet());
        encoder("encode_wrapped", text -> Arrays.stream(tokenizer.tokenize(text)).mapToInt(ids::get).toArray());
        serve();
    }
}
