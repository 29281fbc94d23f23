// device.clock=host: the runner carries out each decision of the Queue as it is made.
#include <utility>

#include "emul/device/sequencer.h"

namespace trinity::emul {
namespace {

class HostSequencer final : public Sequencer, private Queue::Host {
 public:
  explicit HostSequencer(const Context& context) : context_(context) {}

  void CatchUp() override {}

  void Add(Ticket ticket) override {
    Request& request = owner_.Find(ticket);
    request.turn.queued = Now();
    queue_.Add(ticket, request.claim);
  }

  void Remove(Ticket ticket) override { queue_.Remove(ticket); }
  void Suspend() override { queue_.Suspend(); }
  void Resume() override { queue_.Resume(); }

  std::optional<Clock::time_point> Advance() override {
    queue_.Advance();
    return queue_.NextDeadline();
  }

  bool suspended() const override { return queue_.suspended(); }

 private:
  Clock::time_point Now() override { return context_.common.timers.Now(); }

  void StartTurn(Ticket ticket) override {
    running_ = &owner_.Find(ticket);
    running_->has_started = true;
    instruments_.NoteTurnStarted(*running_, Now());
    context_.runner().Start(running_->run, owner_.WantsProfileFile(*running_),
                            [this](const Outcome& outcome) {
                              queue_.EndTurn(EndTurn(*std::exchange(running_, nullptr), outcome));
                              owner_.Advance();
                            });
  }

  Queue::Turn EndTurn(Request& request, const Outcome& outcome) {
    if (const auto* paused = std::get_if<outcome::Paused>(&outcome)) {
      instruments_.NoteTurnPaused(request, Now());
      request.run.terms.from = paused->at;
      return Queue::Turn::kPaused;
    }
    const auto* finished = std::get_if<outcome::Finished>(&outcome);
    if (finished == nullptr) return context_.FailedTurn(request, outcome);
    instruments_.NoteTurnFinished(request, *finished->profile, Now());
    instruments_.CountFinished(*finished->profile);
    request.run.terms.from = {};
    request.finished = *finished;
    return context_.FinishedTurn(request);
  }

  void PauseTurn() override { context_.runner().Pause(); }

  void AbortTurn() override {
    Request& request = *std::exchange(running_, nullptr);
    request.estimated_cycles = context_.runner().Observe().estimated_cycles;
    request.was_aborted = true;
    context_.runner().Abort();
  }

  void OnAdmitted(Ticket ticket) override { owner_.OnAdmitted(ticket, Now()); }

  void OnSlotChanged(Ticket ticket, bool has_slot) override {
    owner_.OnSlotChanged(ticket, has_slot, Now());
  }

  void OnEnded(Ticket ticket, Queue::Ending ending) override {
    owner_.OnEnded(ticket, ending, Now());
  }

  const Context context_;
  Owner& owner_ = context_.owner;
  DeviceInstruments& instruments_ = context_.instruments;
  Queue queue_{*this, context_.rules()};
  Request* running_ = nullptr;
};

}  // namespace

std::unique_ptr<Sequencer> MakeHostSequencer(const Sequencer::Context& context) {
  return std::make_unique<HostSequencer>(context);
}

}  // namespace trinity::emul
