#include "emul/device/checks/surveys.h"

#include "base/log.h"

namespace trinity::emul {
namespace {

constexpr size_t kMaxKnownSurveys = 256;
constexpr std::chrono::seconds kSurveyPatience{30};

}  // namespace

Surveys::Key Surveys::KeyOf(const Run<Region>& run) {
  return {fingerprints_.Of(run.program), fingerprints_.Of(run.metadata)};
}

std::shared_ptr<const Survey> Surveys::Find(const Run<Region>& run) {
  const auto found = known_.find(KeyOf(run));
  return found != known_.end() ? found->second : nullptr;
}

void Surveys::Make(Run<Region> run, std::function<void()> then) {
  run.terms.is_survey = true;
  const Key key = KeyOf(run);
  pending_ = {std::move(run), key, std::move(then),
              timers_.After(kSurveyPatience, [this] { GiveUp(); })};
  runner_.Start(pending_->run, /*wants_file=*/false,
                [this](const Outcome& outcome) { Conclude(outcome); });
}

void Surveys::GiveUp() {
  if (!pending_) return;
  runner_.Abort();
  Conclude(outcome::WorkerFailed{"its worker has not answered"});
}

void Surveys::Conclude(const Outcome& outcome) {
  const Pending pending = *std::exchange(pending_, std::nullopt);
  runner_.Tell({Forget::What::kFile, static_cast<uint64_t>(pending.run.terms.file)});
  const auto* surveyed = std::get_if<outcome::Surveyed>(&outcome);
  if (surveyed == nullptr) {
    log::Error("check: a model's tensors go unchecked for now: {}", ReasonOf(outcome));
  } else if (KeyOf(pending.run) == pending.key) {
    if (known_.size() == kMaxKnownSurveys) known_.clear();
    known_[pending.key] = surveyed->survey;
  }
  pending.then();
}

}  // namespace trinity::emul
