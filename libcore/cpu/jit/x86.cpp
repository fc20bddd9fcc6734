// Formulas as AVX2 or AVX-512 code, called by the System V convention.

#include <mutex>

#include <xbyak/xbyak.h>

#include "cpu/jit/code.hpp"
#include "cpu/jit/registers.hpp"

namespace orrery::cpu::jit {
namespace {

#ifdef __AVX512F__
constexpr bool has_masks = true;
#else
constexpr bool has_masks = false;
#endif
constexpr int vector_bytes = has_masks ? 64 : 32;
// One more is kept spare, for terms that take several instructions.
constexpr int registers = has_masks ? 31 : 15;

Xbyak::Xmm vector_register(int number, int bytes = vector_bytes) {
  if (bytes == 64) return Xbyak::Zmm(number);
  if (bytes == 32) return Xbyak::Ymm(number);
  return Xbyak::Xmm(number);
}

// The form of an instruction for the formula's dtype.
#define ORRERY_TYPED(name, ...) (single_ ? name##s(__VA_ARGS__) : name##d(__VA_ARGS__))

class Generator : public Xbyak::CodeGenerator {
 public:
  explicit Generator(const Formula& formula)
      : CodeGenerator(room_for(formula), Xbyak::DontSetProtectRWE),
        single_(formula.dtype == float32),
        size_(single_ ? 4 : 8),
        lanes_(vector_bytes / size_),
        streams_(formula.streams) {
    setDefaultJmpNEAR(true);
    Xbyak::Label start;
    L(start);
    write_rows(formula);
    vzeroupper();
    leave();
    ret();

    // The entry comes last, when the size of the frame is known.
    entry_ = getCurr<decltype(Code::run)>();
    push(rbp);
    mov(rbp, rsp);
    sub(rsp, slots_ * vector_bytes);
    and_(rsp, -vector_bytes);
    jmp(start);
    align(64);
    for (auto& [bits, label] : constants_) {
      L(label);
      dq(bits);
    }
    setProtectModeRE();
  }

  auto entry() const { return entry_; }

 private:
  // Four vectors at once, then two, one and the rest, each with its spills.
  static std::size_t room_for(const Formula& formula) { return 1024 + 8 * 96 * formula.terms.size(); }

  void write_rows(const Formula& formula) {
    xor_(element_, element_);
    const Xbyak::Label next_row = L();
    xor_(column_, column_);
    const int pressure = peak_pressure(formula);
    const int most = 4 * pressure + 2 < registers && formula.terms.size() < 100 ? 4
                     : 2 * pressure < registers                                 ? 2
                                                                                : 1;
    for (int vectors = most; vectors > 0; vectors /= 2) {
      write_loop(vectors * lanes_, [&] { write_body(assign_registers(formula, vectors, registers)); });
    }
    is_rest_ = true;
    if constexpr (has_masks) {
      write_masked_rest(assign_registers(formula, 1, registers));
    } else {
      write_loop(1, [&] { write_body(assign_registers(formula, 1, registers)); });
    }
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      if (streams_[i].row_stride <= 0) continue;
      mov(rax, streams_[i].row_stride * (streams_[i].is_bool ? 1 : size_));
      add(ptr[addresses_ + 8 * i], rax);
    }
    dec(rows_);
    jnz(next_row);
  }

  // For as long as the row has `step` elements left.
  void write_loop(int step, auto write) {
    Xbyak::Label done;
    const auto compare_with_end = [&] {
      lea(rax, ptr[column_ + step]);
      cmp(rax, columns_);
    };
    compare_with_end();
    ja(done);
    const Xbyak::Label again = L();
    write();
    add(column_, step);
    add(element_, step);
    compare_with_end();
    jbe(again);
    L(done);
  }

  void write_masked_rest(const std::vector<Placed>& body) {
    Xbyak::Label done;
    mov(r9, columns_);
    sub(r9, column_);
    jz(done);
    mov(eax, -1);
    bzhi(eax, eax, r9d);
    kmovw(k2, eax);
    write_body(body);
    add(element_, r9);
    L(done);
  }

  void write_body(const std::vector<Placed>& body) {
    for (const auto& [action, term, target, index] : body) {
      if (action == Placed::Action::compute) {
        write_term(term, vector_register(std::max(target, 0)), index);
      } else if (action == Placed::Action::spill) {
        slots_ = std::max(slots_, index + 1);
        vmovaps(slot(index), vector_register(target));
      } else {
        vmovaps(vector_register(target), slot(index));
      }
    }
  }

  void write_term(const Term& term, const Xbyak::Xmm& result, int vector) {
    const auto input = [&](int i) { return vector_register(term.inputs[i]); };
    const auto detail = static_cast<std::uint8_t>(term.detail);
    switch (term.kind) {
      case Term::Kind::constant: return ORRERY_TYPED(broadcast_, result, ptr[rip + constants_[term.detail]]);
      case Term::Kind::load: return write_load(result, term.detail, vector);
      case Term::Kind::store: return write_store(input(0), term.detail, vector);
      case Term::Kind::add: return ORRERY_TYPED(vaddp, result, input(0), input(1));
      case Term::Kind::subtract: return ORRERY_TYPED(vsubp, result, input(0), input(1));
      case Term::Kind::multiply: return ORRERY_TYPED(vmulp, result, input(0), input(1));
      case Term::Kind::divide: return ORRERY_TYPED(vdivp, result, input(0), input(1));
      case Term::Kind::multiply_add: return write_multiply_add(result, input(0), input(1), input(2));
      case Term::Kind::sqrt: return ORRERY_TYPED(vsqrtp, result, input(0));
      case Term::Kind::round:
        return has_masks ? ORRERY_TYPED(vrndscalep, result, input(0), detail)
                         : ORRERY_TYPED(vroundp, result, input(0), detail);
      case Term::Kind::lesser: return ORRERY_TYPED(vminp, result, input(0), input(1));
      case Term::Kind::greater: return ORRERY_TYPED(vmaxp, result, input(0), input(1));
      case Term::Kind::choose: {
        // By Relation. Only the last holds for a NaN.
        constexpr std::array<std::uint8_t, 4> predicates{0x11, 0x12, 0x00, 0x04};
        if constexpr (has_masks) {
          ORRERY_TYPED(vcmpp, k1, input(0), input(1), predicates[detail]);
          return ORRERY_TYPED(vblendmp, result | k1, input(3), input(2));
        }
        ORRERY_TYPED(vcmpp, spare(), input(0), input(1), predicates[detail]);
        return ORRERY_TYPED(vblendvp, result, input(3), input(2), spare());
      }
      case Term::Kind::bit_and: return vandps(result, input(0), input(1));
      case Term::Kind::bit_xor: return vxorps(result, input(0), input(1));
      case Term::Kind::to_exponent:
        return single_ ? vpslld(result, input(0), 23) : vpsllq(result, input(0), 52);
    }
  }

  // The instruction overwrites one of its three inputs.
  void write_multiply_add(const Xbyak::Xmm& result, const Xbyak::Xmm& a, const Xbyak::Xmm& b,
                          const Xbyak::Xmm& c) {
    if (result == a || result == b) return ORRERY_TYPED(vfmadd213p, result, result == a ? b : a, c);
    if (result != c) vmovaps(result, c);
    ORRERY_TYPED(vfmadd231p, result, a, b);
  }

  // Without masks, the rest of a row goes one element at a time, the same in every lane.
  void write_load(const Xbyak::Xmm& result, std::size_t index, int vector) {
    const Stream& stream = streams_[index];
    const Xbyak::Address source = locate(index, vector);
    const bool spreads = !stream.has_columns || (is_rest_ && !has_masks);
    const auto masked = [&](const Xbyak::Xmm& x) { return is_rest_ ? x | k2 | T_z : x; };
    if (!stream.is_bool)
      return spreads ? ORRERY_TYPED(broadcast_, result, source)
                     : ORRERY_TYPED(vmovup, masked(result), source);
    if (spreads) {
      vpbroadcastb(spare(16), source);
      vpmovzxbd(integers(), spare(16));
    } else {
      vpmovzxbd(masked(integers()), source);
    }
    ORRERY_TYPED(vcvtdq2p, result, integers());
  }

  void write_store(const Xbyak::Xmm& value, std::size_t index, int vector) {
    Xbyak::Address place = locate(index, vector);
    if (is_rest_ && has_masks) place = place | k2;
    const bool takes_one = is_rest_ && !has_masks;
    if (!streams_[index].is_bool) {
      return takes_one ? ORRERY_TYPED(vmovs, place, Xbyak::Xmm(value.getIdx()))
                       : ORRERY_TYPED(vmovup, place, value);
    }
    single_ ? vcvttps2dq(integers(), value) : vcvttpd2dq(integers(), value);
    if constexpr (has_masks) return vpmovdb(place, integers());
    // Packing keeps to each half of a register.
    const Xbyak::Ymm words(registers);
    vpackssdw(words, words, words);
    vpermq(words, words, 0b1000);
    vpackuswb(spare(16), spare(16), spare(16));
    takes_one ? vpextrb(place, spare(16), 0) : single_ ? vmovq(place, spare(16)) : vmovd(place, spare(16));
  }

  // There are too many streams for registers, and loading an address costs the vector units nothing.
  Xbyak::Address locate(std::size_t index, int vector) {
    const Stream& stream = streams_[index];
    mov(rax, ptr[addresses_ + 8 * index]);
    if (!stream.has_columns) return ptr[rax];
    const int size = stream.is_bool ? 1 : size_;
    const int offset = vector * lanes_ * size;
    return ptr[rax + (stream.row_stride == Stream::dense ? element_ : column_) * size + offset];
  }

  Xbyak::Address slot(Index index) const { return ptr[rsp + index * vector_bytes]; }

  void broadcast_s(const Xbyak::Xmm& result, const Xbyak::Address& source) { vbroadcastss(result, source); }
  void broadcast_d(const Xbyak::Xmm& result, const Xbyak::Address& source) {
    vbroadcastsd(static_cast<const Xbyak::Ymm&>(result), source);
  }

  static Xbyak::Xmm spare(int bytes = vector_bytes) { return vector_register(registers, bytes); }
  // A 32-bit integer for each lane.
  Xbyak::Xmm integers() const { return spare(4 * lanes_); }

  const Xbyak::Reg64& addresses_ = rdi;
  const Xbyak::Reg64& rows_ = rsi;
  const Xbyak::Reg64& columns_ = rdx;
  const Xbyak::Reg64& column_ = rcx;
  // Counts on from row to row.
  const Xbyak::Reg64& element_ = r8;

  bool single_;
  int size_;
  int lanes_;
  std::vector<Stream> streams_;
  bool is_rest_ = false;
  int slots_ = 0;
  std::map<std::int64_t, Xbyak::Label> constants_;
  decltype(Code::run) entry_;
};

#undef ORRERY_TYPED

}  // namespace

// Security policies such as systemd's MemoryDenyWriteExecute refuse it.
bool is_available() {
  static const bool available = [] {
    Xbyak::CodeGenerator page(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::DontSetProtectRWE);
    return page.setProtectModeRE(false);
  }();
  return available;
}

Index passes_for_row(Index columns, Dtype dtype) {
  const Index lanes = vector_bytes / size_of(dtype);
  return has_masks ? (columns + lanes - 1) / lanes : columns / lanes + columns % lanes;
}

Code generate(const Formula& formula) {
  constexpr std::size_t most_kept = 2048;
  static std::mutex mutex;
  static std::map<Formula, Code> kept;
  const std::scoped_lock lock(mutex);
  if (const auto found = kept.find(formula); found != kept.end()) return found->second;
  if (kept.size() == most_kept) kept.clear();
  const auto generator = std::make_shared<Generator>(formula);
  return kept[formula] = {generator->entry(), generator};
}

}  // namespace orrery::cpu::jit
