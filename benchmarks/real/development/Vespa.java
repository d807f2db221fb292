// Usage: java Vespa SENTENCEPIECE
// This release has no decoder, and does not mean to recognise special tokens.
import com.yahoo.language.process.Embedder;
import com.yahoo.language.sentencepiece.Scoring;
import com.yahoo.language.sentencepiece.SentencePieceEmbedder;

public class Vespa extends TokconformAdapter {
    public static void main(String[] args) throws Exception {
        // This is SentencePiece's scoring. The package's default prefers the fewest tokens.
        var embedder = new SentencePieceEmbedder.Builder(args[0]).setScoring(Scoring.highestScore).build();
        var context = new Embedder.Context("tokconform");
        encoder("encode", text -> embedder.embed(text, context).stream().mapToInt(id -> id).toArray());
        serve();
    }
}
