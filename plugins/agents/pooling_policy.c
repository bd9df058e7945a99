// The policy of Mordatch and Abbeel (2017), which all agents share. One module reads each entity and one
// each stream of symbols; their outputs are pooled, so the weights fit any number of agents and landmarks.
#include <sabir/plugin.h>

#include <math.h>

enum { ENTITIES, GOAL, HEARD };
enum { SPEECH, FORCE, GAZE, GUESS, MEMORY, STREAM_MEMORY };

typedef struct {
    int vocabulary, hidden, memory;
    float dropout, force, force_noise, memory_noise;
    bool speech, hears_itself, hears_as_itself, guesses_by_sight;

    int guess_width;
    sb_mlp see, hear, act, guess;
} state;

static sb_mlp module(sb_node *node, const state *s, const char *name, int inputs, int outputs) {
    sb_scope *scope = sb_node_scope(node);
    sb_mlp mlp = sb_mlp_layers(scope, name, inputs, (int[]){s->hidden, s->hidden}, 2, SB_ELU,
                               SB_INIT(SB_HE_NORMAL, 1));
    mlp.layers[0].dropout = s->dropout;
    mlp.layers[mlp.count++] =
        sb_dense_layer(scope, sb_arena_printf(sb_node_arena(node), "%s.2", name), s->hidden, outputs,
                       SB_IDENTITY, SB_INIT(SB_UNIFORM, 1 / sqrtf((float)s->hidden)));
    return mlp;
}

static int last_axis(sb_node *node, int input, const char *name, int rank) {
    const sb_shape shape = sb_input_type(node, input)->shape;
    if (shape.rank != rank || shape.dim[rank - 1] == SB_ANY)
        sb_reject(node, name, "`%s` needs %d axes, from the agents to a fixed number of features", name,
                  rank);
    return shape.dim[rank - 1];
}

static void setup(sb_node *node, void *self) {
    state *s = self;
    const int entity = last_axis(node, ENTITIES, "entities", 3), goal = last_axis(node, GOAL, "goal", 2);
    const sb_type *guess = sb_expected_type(node, GUESS);
    s->guess_width = guess && guess->shape.rank == 3 ? guess->shape.dim[2] : 0;
    s->see = module(node, s, "see", entity, s->hidden);
    s->hear = module(node, s, "hear", s->vocabulary + s->memory + (s->hears_as_itself ? entity : 0),
                     s->hidden + s->memory + (s->guesses_by_sight ? s->memory : s->guess_width));
    s->act = module(node, s, "act", 2 * s->hidden + goal + s->memory, 4 + s->vocabulary + s->memory);
    if (s->guesses_by_sight)
        s->guess = module(node, s, "guess", s->memory + s->hidden, s->guess_width);

    sb_expect(node, HEARD, sb_symbols_type(SB_ANY, s->vocabulary));
    sb_set_type(node, SPEECH, sb_symbols_type(SB_ANY, s->vocabulary));
    sb_set_type(node, FORCE, sb_real_type(SB_SHAPE(SB_ANY, 2)));
    sb_set_type(node, GAZE, sb_real_type(SB_SHAPE(SB_ANY, 2)));
    sb_set_type(node, GUESS, sb_real_type(SB_SHAPE(SB_ANY, SB_ANY, s->guess_width)));
    sb_set_type(node, MEMORY, sb_real_type(SB_SHAPE(SB_ANY, s->memory)));
    sb_set_type(node, STREAM_MEMORY, sb_real_type(SB_SHAPE(SB_ANY, SB_ANY, s->memory)));
}

static sb_tensor *apply(sb_node *node, const sb_mlp *mlp, sb_tensor *x) {
    sb_random random = sb_node_random(node);
    return sb_dense_stack(x, mlp->layers, mlp->count, sb_is_training(node) ? &random : NULL);
}

// Pools the first `hidden` outputs.
static sb_tensor *pool(sb_node *node, const state *s, const sb_mlp *mlp, sb_tensor *items, sb_tensor **rest) {
    sb_random random = sb_node_random(node);
    return sb_pooled_stack(items, mlp->layers, mlp->count, sb_is_training(node) ? &random : NULL, s->hidden,
                           rest);
}

static sb_tensor *recall(sb_node *node, int output, sb_shape shape) {
    const sb_message *earlier = sb_previous_output(node, output);
    return earlier ? earlier->value : sb_zeros(SB_F32, shape);
}

static void remember(sb_node *node, const state *s, int output, sb_tensor *memory, sb_tensor *change) {
    sb_tensor *sum = sb_add(memory, change);
    if (s->memory_noise > 0) {
        sb_random random = sb_node_random(node);
        sb_tensor *noise = sb_empty(SB_F32, sum->shape);
        sb_fill_normal(&random, noise->f32, noise->size, s->memory_noise);
        sum = sb_add(sum, noise);
    }
    sb_send(node, output, sb_activate(sum, SB_TANH));
}

// [worlds, agents, streams, vocabulary]. An agent's streams are those of the agents after it, in a ring.
static sb_tensor *heard_words(sb_node *node, const state *s, int worlds, int agents, int streams) {
    const sb_message *heard = sb_input(node, HEARD);
    if (!heard)
        return sb_zeros(SB_F32, SB_SHAPE(worlds, agents, streams, s->vocabulary));
    sb_tensor *speakers = sb_empty(SB_I32, SB_SHAPE(worlds, agents, streams));
    int *speaker = speakers->i32;
    for (int first = 0; first < worlds * agents; first += agents)
        for (int listener = 0; listener < agents; listener++)
            for (int k = 1; k <= streams; k++)
                *speaker++ = first + (listener + k) % agents;
    sb_tensor *words = heard->relaxed ?: sb_one_hot(heard->value, s->vocabulary);
    return sb_gather(sb_reshape(words, SB_SHAPE(worlds * agents, s->vocabulary)), speakers);
}

// `clues` is [worlds, agents, other agents, features].
static void guess(sb_node *node, const state *s, sb_tensor *clues, sb_tensor *seen) {
    if (s->guesses_by_sight) {
        const sb_shape each = SB_SHAPE(sb_rows(seen), seen->shape.dim[1], 1, s->hidden);
        seen = sb_repeat(sb_reshape(seen, each), 2, clues->shape.dim[2]);
        clues = apply(node, &s->guess, sb_concat(SB_TENSORS(clues, seen), -1));
    }
    sb_send(node, GUESS, clues);
}

// Returns the pooled streams, [worlds, agents, hidden].
static sb_tensor *listen(sb_node *node, const state *s, sb_tensor *entities, sb_tensor **clues) {
    const int worlds = sb_rows(entities), agents = entities->shape.dim[1],
              streams = agents - !s->hears_itself;
    sb_tensor *memory = recall(node, STREAM_MEMORY, SB_SHAPE(worlds, agents, streams, s->memory));
    sb_tensor *parts[] = {heard_words(node, s, worlds, agents, streams), memory,
                          s->hears_as_itself ? sb_repeat(sb_slice(entities, 2, 0, 1), 2, streams) : NULL};
    sb_tensor *rest, *streams_in = sb_concat((sb_tensors){parts, 2 + s->hears_as_itself}, -1);
    sb_tensor *pooled = pool(node, s, &s->hear, streams_in, &rest);
    remember(node, s, STREAM_MEMORY, memory, sb_slice(rest, -1, 0, s->memory));
    *clues = sb_slice(sb_slice(rest, -1, s->memory, sb_width(rest) - s->memory), 2, 0, agents - 1);
    return pooled;
}

static void speak(sb_node *node, const state *s, sb_tensor *logits) {
    const sb_shape each = SB_SHAPE(sb_rows(logits), logits->shape.dim[1]);
    if (!s->speech) {
        sb_send(node, SPEECH, sb_zeros(SB_I32, each));
        return;
    }
    const sb_choice said = sb_sample(node, sb_reshape(logits, SB_SHAPE(-1, s->vocabulary)), NULL);
    sb_send_message(node, SPEECH,
                    (sb_message){.value = sb_reshape(said.ids, each),
                                 .log_probs = sb_reshape(said.log_probs, logits->shape),
                                 .relaxed = said.relaxed ? sb_reshape(said.relaxed, logits->shape) : NULL});
}

static void push(sb_node *node, const state *s, sb_tensor *output) {
    sb_tensor *force = sb_affine(output, s->force, 0);
    if (s->force_noise > 0) {
        sb_tensor *log_deviation = sb_affine(sb_zeros(SB_F32, SB_SHAPE(2)), 1, logf(s->force_noise));
        force = sb_sample_gaussian(node, sb_reshape(force, SB_SHAPE(-1, 2)), log_deviation);
    }
    sb_send(node, FORCE, sb_reshape(force, output->shape));
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_tensor *entities = sb_input(node, ENTITIES)->value, *goal = sb_input(node, GOAL)->value;
    sb_tensor *memory = recall(node, MEMORY, SB_SHAPE(sb_rows(goal), goal->shape.dim[1], s->memory));
    sb_tensor *clues, *heard = listen(node, s, entities, &clues);
    sb_tensor *seen = pool(node, s, &s->see, entities, NULL);
    guess(node, s, clues, seen);
    sb_tensor *out = apply(node, &s->act, sb_concat(SB_TENSORS(seen, heard, goal, memory), -1));
    push(node, s, sb_slice(out, -1, 0, 2));
    sb_send(node, GAZE, sb_slice(out, -1, 2, 2));
    speak(node, s, sb_slice(out, -1, 4, s->vocabulary));
    remember(node, s, MEMORY, memory, sb_slice(out, -1, 4 + s->vocabulary, s->memory));
}

static const sb_option options[] = {
    SB_INT(state, vocabulary, 20, 2, 1 << 12, "how many symbols there are; symbol 0 is silence"),
    SB_BOOL(state, speech, true, "if false, every agent is always silent"),
    SB_INT(state, hidden, 256, 1, 1 << 12, "units in each layer of a module, and features that are pooled"),
    SB_INT(state, memory, 32, 1, 1 << 12, "the size of an agent's memory, and of its memory of each stream"),
    SB_FLOAT(state, dropout, 0.1, 0, 0.99, "after the first layer of each module, in training"),
    SB_FLOAT(state, force, 10, 0, 1e3, "the force for an output of 1"),
    SB_FLOAT(state, force_noise, 0.1, 0, 1e3, "the standard deviation of the force"),
    SB_FLOAT(state, memory_noise, 0.05, 0, 1e3,
             "the standard deviation of the noise in each change of memory"),
    SB_BOOL(state, hears_itself, true, "an agent's own stream is among those that it hears, unmarked"),
    SB_BOOL(state, hears_as_itself, false, "an aid: the stream module also reads the listener's own entity"),
    SB_BOOL(state, guesses_by_sight, false, "an aid: a guess also reads the listener's pooled entities"),
    {0},
};

static const sb_port inputs[] = {
    [ENTITIES] = {"entities", SB_REAL, SB_ANY_SIZE, "[agents, entities, features], each agent itself first"},
    [GOAL] = {"goal", SB_REAL, SB_ANY_SIZE, "[agents, features]"},
    [HEARD] = {"heard", SB_SYMBOLS, SB_ANY_SIZE | SB_OPTIONAL,
               "[agents]: what each said on the previous tick"},
    {0},
};

static const sb_port outputs[] = {
    [SPEECH] = {"speech", SB_SYMBOLS, 0, "[agents]: one symbol from each"},
    [FORCE] = {"force", SB_REAL, 0, "[agents, 2]"},
    [GAZE] = {"gaze", SB_REAL, 0, "[agents, 2]"},
    [GUESS] = {"guess", SB_REAL, 0, "[agents, agents - 1, as the world expects]: at the others' goals"},
    [MEMORY] = {"memory", SB_REAL, 0, "[agents, memory]"},
    [STREAM_MEMORY] = {"stream_memory", SB_REAL, 0, "[agents, streams, memory]"},
    {0},
};

SB_PLUGIN(.doc = "A recurrent policy for any number of agents, which pools entities and streams of symbols",
          .state_size = sizeof(state), .options = options, .inputs = inputs, .outputs = outputs,
          .setup = setup, .forward = forward);
