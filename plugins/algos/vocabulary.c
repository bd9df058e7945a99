// Loss terms that keep a language small (Mordatch and Abbeel, 2017). Under a Dirichlet process, a word
// that is n_k of the n words spoken earns log(n_k / (alpha + n - 1)), so popular words grow more popular.
// Words are counted over the whole batch of episodes. Symbol 0 is silence, and no word.
#include <sabir/plugin.h>

#include <math.h>
#include <string.h>

enum { SPEECH };
enum { REWARD, UTTERANCES, CERTAINTY };

typedef struct {
    float alpha;
} state;

static void setup(sb_node *node, void *self) {
    (void)self;
    sb_set_type(node, REWARD, sb_real_type(SB_SCALAR));
    sb_set_type(node, UTTERANCES, sb_real_type(SB_SCALAR));
    sb_set_type(node, CERTAINTY, sb_real_type(SB_SCALAR));
}

static void count_words(const sb_message *speech, double *counts) {
    const int length = sb_width(speech->value);
    for (size_t row = 0; row < (size_t)sb_rows(speech->value); row++)
        for (int i = 0; i < speech->lengths->i32[row]; i++)
            counts[speech->value->i32[row * length + i]]++;
}

// A word that nobody spoke would be a new one, which has the weight alpha.
static sb_tensor *word_rewards(const state *s, const double *counts, int vocabulary) {
    double words = 0;
    for (int k = 1; k < vocabulary; k++)
        words += counts[k];
    sb_tensor *rewards = sb_zeros(SB_F32, SB_SHAPE(vocabulary));
    for (int k = 1; k < vocabulary; k++)
        rewards->f32[k] =
            (float)log((counts[k] > 0 ? counts[k] : s->alpha) / (s->alpha + fmax(words - 1, 0)));
    return rewards;
}

// Unlike an entropy bonus, its gradient does not vanish once a speaker is sure.
static sb_tensor *certainty(sb_tensor *log_probs) {
    sb_tensor *each = sb_reshape(log_probs, SB_SHAPE(sb_rows(log_probs), -1));
    return sb_affine(sb_sum_axis(each, -1), -1 / (float)sb_width(each), 0);
}

static void forward(sb_node *node, void *self) {
    sb_tensor *log_probs = sb_input(node, SPEECH)->log_probs;
    if (log_probs && sb_is_read(node, CERTAINTY))
        sb_send(node, CERTAINTY, certainty(log_probs));
    if (!sb_is_last_tick(node))
        return;
    const sb_type *type = sb_input_type(node, SPEECH);
    const int vocabulary = type->vocabulary, ticks = sb_tick(node) + 1;
    double *counts = memset(sb_scratch(vocabulary, sizeof *counts), 0, vocabulary * sizeof *counts);
    sb_tensor *spoken = NULL;
    for (int tick = 0; tick < ticks; tick++) {
        const sb_message *speech = sb_input_at(node, SPEECH, tick);
        count_words(speech, counts);
        spoken = sb_add_term(spoken, 1, sb_features(type, speech));
    }
    const int length = sb_width(sb_input(node, SPEECH)->value);
    sb_tensor *shares = sb_affine(sb_sum_axis(sb_reshape(spoken, SB_SHAPE(-1, length, vocabulary)), 1),
                                  1.0F / (float)(length * ticks), 0); // [episodes, vocabulary]
    sb_send(node, REWARD, sb_sum_axis(sb_mul(shares, word_rewards(self, counts, vocabulary)), -1));
    sb_send(node, UTTERANCES, sb_sum_axis(sb_slice(shares, -1, 1, vocabulary - 1), -1));
}

static const sb_option options[] = {
    SB_FLOAT(state, alpha, 1, 1e-6, 1e9, "how readily the Dirichlet process takes up a new word"), {0}};

static const sb_port inputs[] = {[SPEECH] = {"speech", SB_SYMBOLS, SB_ANY_SIZE, "the symbols of each tick"},
                                 {0}};

static const sb_port outputs[] = {
    [REWARD] = {"reward", SB_REAL, 0, "on the last tick, the mean reward of a symbol: maximise it"},
    [UTTERANCES] = {"utterances", SB_REAL, 0,
                    "on the last tick, the share of symbols that are words: minimise it"},
    [CERTAINTY] =
        {"certainty", SB_REAL, 0,
         "minus the mean log-probability of all symbols: minimise it to keep unused words within reach"},
    {0},
};

SB_PLUGIN(.doc = "Loss terms for few words and few utterances", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
