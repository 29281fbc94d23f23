// Layers that keep state in variable tensors.
#include <cmath>

#include "compiler/operators/definitions.h"

namespace trinity::model {
namespace {

// A constant that must have this type and shape. Weights also need one scale, and no zero point.
Result<Tensor> LayerConstant(const Operator& op, size_t input, ElementType type,
                             const Dims& shape) {
  const Tensor& tensor = *TRY(op.Constant(input));
  if (tensor.type != type || tensor.shape != shape) {
    return Unfit("input {} is {} of shape {}, not {} of shape {}", input, NameOf(tensor.type),
                 ShapeText(tensor.shape), NameOf(type), ShapeText(shape));
  }
  if (type == ElementType::kInt32) return tensor;
  const float scale = tensor.scale(0);
  if (tensor.scale_count() != 1 || !std::isfinite(scale) || scale < 0 ||
      tensor.zero_point(0) != 0) {
    return Unfit("input {} needs one scale and no zero point", input);
  }
  return tensor;
}

// An input or output of `type`, with a scale.
Result<Form> Typed(Result<Form> found, ElementType type, std::string_view role) {
  Form form = TRY(std::move(found));
  TRY(RequireQuantized(form, role));
  if (form.scale == 0) return Unfit("{} has the scale 0", role);
  if (form.type != type) return Unfit("{} is {}, not {}", role, NameOf(form.type), NameOf(type));
  return form;
}

Result<Form> StateOfSize(const Operator& op, size_t input, ElementType type, const Dims& sizes) {
  Form state = TRY(Typed(op.State(input), type, "its state"));
  if (state.elements() == Elements(sizes)) return state;
  return Unfit("its state has the shape {}, where {} is needed", ShapeText(state.shape),
               ShapeText(sizes));
}

// The size of an axis of a matrix of weights.
Result<int64_t> MatrixSize(const Operator& op, size_t input, size_t axis) {
  const Dims& shape = TRY(op.Constant(input))->shape;
  if (shape.size() == 2 && Elements(shape) > 0) return shape[axis];
  return Unfit("input {} is no matrix", input);
}

// The weights of an Lstm, in pieces that mostly point into the file.
class LstmWeights {
 public:
  // An empty view stands for `bytes` zeros.
  void Add(ByteView data, size_t bytes) { pieces_.push_back({data, bytes}); }

  // The biases take in the zero point of what the matrix multiplies.
  void AddMatrix(const Tensor& weights, ByteView biases, int32_t zero_point) {
    pieces_.push_back({biases, weights.shape[0] * sizeof(int32_t), weights.data, zero_point});
    Add(weights.data, weights.data.size());
  }

  Status operator()(const ByteSink& sink) const {
    for (const Piece& piece : pieces_) {
      const bool as_it_is = !piece.data.empty() && piece.matrix.empty();
      TRY(as_it_is ? sink(piece.data) : sink(piece.Make()));
    }
    return {};
  }

 private:
  struct Piece {
    ByteView data;
    size_t bytes;
    ByteView matrix;
    int32_t zero_point = 0;

    Bytes Make() const {
      Bytes made(bytes);
      std::ranges::copy(data, made.begin());
      const size_t depth = matrix.size() * sizeof(int32_t) / bytes;
      for (size_t row = 0; row * depth < matrix.size(); ++row) {
        const MutableByteView place = std::span(made).subspan(row * sizeof(int32_t));
        auto bias = Load<int32_t>(place);
        for (const std::byte weight : matrix.subspan(row * depth, depth)) {
          bias = WrappingAdd(bias, -zero_point * static_cast<int8_t>(weight));
        }
        std::ranges::copy(BytesOf(bias), place.begin());
      }
      return made;
    }
  };

  std::vector<Piece> pieces_;
};

// Reads an UNIDIRECTIONAL_SEQUENCE_LSTM. The reference forms its scales in float32.
class LstmReader {
 public:
  // The first of four inputs, one for each gate, except that the cell gate has no peephole.
  static constexpr size_t kInputWeights = 1;
  static constexpr size_t kRecurrentWeights = 5;
  static constexpr size_t kPeepholes = 9;
  static constexpr size_t kBiases = 12;
  static constexpr size_t kNormWeights = 20;
  // Single inputs.
  static constexpr size_t kProjection = 16;
  static constexpr size_t kProjectionBias = 17;
  static constexpr size_t kLastResult = 18;
  static constexpr size_t kCells = 19;

  explicit LstmReader(const Operator& op) : op_(op) {}

  Status Read() {
    TRY(ReadSizes());
    TRY(ReadOptions());
    for (const auto gate :
         {Lstm::kInputGate, Lstm::kForgetGate, Lstm::kCellGate, Lstm::kOutputGate}) {
      TRY(ReadGate(gate));
    }
    TRY(ReadProjection());
    return CheckOperation(lstm);
  }

  Lstm lstm;
  LstmWeights weights;
  Dims shape;  // of the output

 private:
  using enum ElementType;

  Status ReadSizes() {
    input_ = TRY(Typed(op_.Input(0), kInt8, "its input"));
    output_ = TRY(Typed(op_.Output(), kInt8, "the output"));
    TRY(RequireRank(input_, 3));
    const bool time_major = op_.options<LstmOptions>().time_major;
    lstm = {.batch = Narrow(input_.shape[time_major ? 1 : 0]),
            .steps = Narrow(input_.shape[time_major ? 0 : 1]),
            .inputs = Narrow(input_.shape[2]),
            .cells = Narrow(TRY(MatrixSize(op_, kRecurrentWeights + Lstm::kOutputGate, 0))),
            .outputs = Narrow(TRY(MatrixSize(op_, kRecurrentWeights + Lstm::kOutputGate, 1))),
            .time_major = time_major,
            .coupled = !op_.Has(kInputWeights),
            .normalizes = op_.Has(kNormWeights + Lstm::kForgetGate),
            .projects = op_.Has(kProjection)};
    shape = {input_.shape[0], input_.shape[1], lstm.outputs};
    result_ = TRY(StateOfSize(op_, kLastResult, kInt8, {lstm.batch, lstm.outputs}));
    cells_ = TRY(StateOfSize(op_, kCells, kInt16, {lstm.batch, lstm.cells}));
    return {};
  }

  Status ReadOptions() {
    const auto options = op_.options<LstmOptions>();
    if (options.activation != Activation::kTanh) {
      return Fail(kNotKnown, "its activation is not tanh");
    }
    const float bits = -std::log2(cells_.scale);
    if (std::abs(bits - std::round(bits)) >= 1e-3F || bits < 8.5F || bits > 15.5F) {
      return Unfit("its cells have the scale {}, not a power of two from 2^-15 to 2^-9",
                   cells_.scale);
    }
    const auto limit = [](float clip, float scale, float most) {
      return clip > 0 ? static_cast<int32_t>(std::min(clip / scale, most)) : 0;
    };
    lstm.cell_fraction_bits = std::lround(bits);
    lstm.cell_limit = limit(options.cell_clip, cells_.scale, INT16_MAX);
    lstm.projection_limit = limit(options.projection_clip, output_.scale, INT8_MAX);
    return {};
  }

  Result<Form> Intermediate(size_t index, ElementType type) const {
    if (op_.node.intermediates.size() != 5 || op_.node.intermediates[index] < 0) {
      return Fail(kNotQuantized, "it lacks the scales of its five inner tensors");
    }
    return Typed(op_.graph.tensors[op_.node.intermediates[index]].Describe("an inner tensor"), type,
                 "an inner tensor");
  }

  Status ReadGate(Lstm::GateName name) {
    if (name == Lstm::kInputGate && lstm.coupled != 0) {
      weights.Add({}, lstm.gate_bytes());
      return {};
    }
    const Dims each{lstm.cells};
    const Tensor direct =
        TRY(LayerConstant(op_, kInputWeights + name, kInt8, {lstm.cells, lstm.inputs}));
    const Tensor recurrent =
        TRY(LayerConstant(op_, kRecurrentWeights + name, kInt8, {lstm.cells, lstm.outputs}));
    const Tensor biases = TRY(LayerConstant(op_, kBiases + name, kInt32, each));
    Tensor peephole;
    if (name != Lstm::kCellGate && op_.Has(kPeepholes + 2)) {
      peephole = TRY(LayerConstant(op_, kPeepholes + std::min<size_t>(name, 2), kInt16, each));
    }
    Tensor norm;
    float unit = 0x1p-12F;
    if (lstm.normalizes != 0) {
      norm = TRY(LayerConstant(op_, kNormWeights + name, kInt16, each));
      unit = TRY(Intermediate(name, kInt16)).scale;
    }
    const float cell_unit = std::ldexp(1.0F, -static_cast<int>(lstm.cell_fraction_bits));
    lstm.gates[name] = {ScaleNear(direct.scale(0) * input_.scale / unit),
                        ScaleNear(recurrent.scale(0) * result_.scale / unit),
                        ScaleNear(cell_unit * peephole.scale(0) / unit), ScaleNear(norm.scale(0)),
                        static_cast<int32_t>(std::clamp(10000 * norm.scale(0), 1.0F, 0x1p30F))};
    // The biases come after the normalization, if there is one.
    weights.AddMatrix(direct, lstm.normalizes != 0 ? ByteView() : biases.data, input_.zero_point);
    weights.AddMatrix(recurrent, {}, result_.zero_point);
    weights.Add(peephole.data, lstm.cells * sizeof(int16_t));
    weights.Add(norm.data, lstm.cells * sizeof(int16_t));
    weights.Add(biases.data, biases.data.size());
    return {};
  }

  Status ReadProjection() {
    const Form hidden = TRY(Intermediate(4, kInt8));
    lstm.hidden_scale = ScaleNear(0x1p-30F / hidden.scale);
    // In front of a projection the reference negates it, which shows in what saturates.
    lstm.hidden_zero_point = lstm.projects != 0 ? -hidden.zero_point : hidden.zero_point;
    if (lstm.projects == 0) return {};
    const Tensor matrix = TRY(LayerConstant(op_, kProjection, kInt8, {lstm.outputs, lstm.cells}));
    Tensor biases;
    if (op_.Has(kProjectionBias)) {
      biases = TRY(LayerConstant(op_, kProjectionBias, kInt32, {lstm.outputs}));
    }
    lstm.projection_scale = ScaleNear(matrix.scale(0) * hidden.scale / result_.scale);
    lstm.output_zero_point = result_.zero_point;
    weights.AddMatrix(matrix, biases.data, lstm.hidden_zero_point);
    return {};
  }

  const Operator& op_;
  Form input_;
  Form output_;
  Form result_;
  Form cells_;
};

// The instruction takes both variables as one operand, and puts them behind its results.
Status EmitLstm(Emitter& out, const Lstm& lstm, const LstmWeights& weights) {
  const auto move = [&](const Value& source, int64_t from, const Value& target, int64_t to,
                        int64_t bytes) {
    return out.Move(Lstm::kOpcode, {{}, source.address}, {{bytes}, {1}, from}, {{}, target.address},
                    {{bytes}, {1}, to});
  };
  const Value result = TRY(out.ReadState(LstmReader::kLastResult));
  const Value cells = TRY(out.ReadState(LstmReader::kCells));
  const Value output = out.Output();
  const int64_t state_bytes = int64_t{result.bytes()} + cells.bytes();
  const Value state = TRY(out.NewValue({{state_bytes}}));
  const Value all = TRY(out.NewValue({{output.bytes() + state_bytes}}));
  TRY(move(result, 0, state, 0, result.bytes()));
  TRY(move(cells, 0, state, result.bytes(), cells.bytes()));
  TRY(out.Emit(Lstm::kOpcode, lstm, {out.Input(0), state, out.NewWeights(lstm, weights), all}));
  TRY(move(all, 0, output, 0, output.bytes()));
  TRY(move(all, output.bytes(), result, 0, result.bytes()));
  TRY(move(all, int64_t{output.bytes()} + result.bytes(), cells, 0, cells.bytes()));
  TRY(out.WriteState(LstmReader::kLastResult, result));
  return out.WriteState(LstmReader::kCells, cells);
}

Result<Plan> PlanLstm(const Operator& op) {
  LstmReader reader(op);
  TRY(reader.Read());
  auto emit = [lstm = reader.lstm, weights = reader.weights](Emitter& out) {
    return EmitLstm(out, lstm, weights);
  };
  return Plan{{reader.shape}, std::move(emit), Plan::Kind::kAtRunTime};
}

// Each filter of an SVDF remembers its last few responses to the input. A unit weighs the memories
// of `rank` filters.
struct Svdf {
  static constexpr size_t kFeatureWeights = 1;
  static constexpr size_t kTimeWeights = 2;
  static constexpr size_t kBiases = 3;
  static constexpr size_t kMemories = 4;

  MatrixProduct respond;
  MatrixProduct weigh;
  std::optional<PlainBinary> add_biases;
  Requantize finish;
  int64_t memory;

  Status operator()(Emitter& out) const {
    const int64_t filters = int64_t{respond.rows} * respond.columns;
    const Value before = TRY(out.ReadState(kMemories));
    const Value after = TRY(out.NewValue(before));
    const Value responses = TRY(out.NewValue(before.WithShape({filters})));
    const View all = View::Dense({filters, memory});
    TRY(out.Emit(Opcode::kSvdf, respond,
                 {out.Input(0), out.Input(kFeatureWeights), {}, responses}));
    TRY(out.Move(Opcode::kSvdf, before, all.Sliced(1, 1, memory - 1), after,
                 all.Sliced(1, 0, memory - 1)));
    TRY(out.Move(Opcode::kSvdf, responses, View::Dense({filters, 1}), after,
                 all.Sliced(1, memory - 1, 1)));
    TRY(out.WriteState(kMemories, after));

    Value sums = TRY(out.NewValue({{weigh.batch}, ElementType::kInt32}));
    TRY(out.Emit(Opcode::kSvdf, weigh, {after, out.Input(kTimeWeights), {}, sums}));
    if (add_biases) {
      const Value biased = TRY(out.NewValue(sums));
      TRY(out.Emit(Opcode::kSvdf, *add_biases, {sums, out.Input(kBiases), {}, biased}));
      sums = biased;
    }
    return out.Emit(Opcode::kSvdf, finish, {.input = sums, .output = out.Output()});
  }
};

Result<Plan> PlanSvdf(const Operator& op) {
  using enum ElementType;
  const Form input = TRY(Typed(op.Input(0), kInt8, "its input"));
  const Form output = TRY(Typed(op.Output(), kInt8, "the output"));
  const auto options = op.options<SvdfOptions>();
  // The reference leaves its RELU to the range of the output.
  if (options.activation != Activation::kRelu) return Fail(kNotKnown, "its activation is not RELU");
  TRY(RequireRank(input, 2));
  const int64_t batch = input.shape[0];
  const int64_t filters = TRY(MatrixSize(op, Svdf::kTimeWeights, 0));
  const int64_t memory = TRY(MatrixSize(op, Svdf::kTimeWeights, 1));
  const int64_t rank = options.rank;
  if (rank < 1 || filters % rank != 0) {
    return Unfit("it has {} filters, and the rank {}", filters, rank);
  }
  const int64_t units = filters / rank;
  const Tensor feature =
      TRY(LayerConstant(op, Svdf::kFeatureWeights, kInt8, {filters, input.shape[1]}));
  const Tensor time = TRY(LayerConstant(op, Svdf::kTimeWeights, kInt16, {filters, memory}));
  const Form state = TRY(StateOfSize(op, Svdf::kMemories, kInt16, {batch, filters, memory}));

  const uint32_t count = Narrow(batch * units);
  Svdf svdf{.respond = {.rows = Narrow(batch),
                        .depth = Narrow(input.shape[1]),
                        .columns = Narrow(filters),
                        .first = {.coding = input.wide_coding()},
                        .second = {.coding = {NumberType::kInt8}, .transposed = 1},
                        .scale = ScaleNear(input.scale * feature.scale(0) / state.scale)},
            .weigh = {.batch = count,
                      .depth = Narrow(rank * memory),
                      .first = {.matrices = {count}},
                      .second = {.matrices = {Narrow(units)}},
                      .accumulator = Accumulator::kUnscaled,
                      .output = {{NumberType::kInt32}}},
            .finish = {.count = count,
                       .input = {NumberType::kInt32},
                       .scale = ScaleNear(state.scale * time.scale(0) / output.scale),
                       .output = {output.wide_coding()}},
            .memory = memory};
  if (op.Has(Svdf::kBiases)) {
    TRY(LayerConstant(op, Svdf::kBiases, kInt32, {units}));
    svdf.add_biases = {Pairing::kAdd, NumberType::kInt32, count, {count}, {Narrow(units)}};
  }
  return Plan{{{batch, units}}, svdf, Plan::Kind::kAtRunTime};
}

}  // namespace

Definitions RecurrentDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kLstm, "UNIDIRECTIONAL_SEQUENCE_LSTM", PlanLstm, 24, Holds<LstmOptions>},
      Definition{kSvdf, "SVDF", PlanSvdf, 5, Holds<SvdfOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
