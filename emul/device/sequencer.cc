#include "emul/device/sequencer.h"

#include "base/log.h"

namespace trinity::emul {

Queue::Turn Sequencer::Context::FinishedTurn(const Request& request) const {
  const bool keeps_its_slot = request.claim.repeats && !common.driver.hw_mode_repeats;
  return keeps_its_slot ? Queue::Turn::kStalled : Queue::Turn::kFinished;
}

Queue::Turn Sequencer::Context::FailedTurn(Request& request, const Outcome& outcome) const {
  const Driver& driver = common.driver;
  const std::string reason = ReasonOf(outcome);
  if (!std::holds_alternative<outcome::Refused>(outcome) || driver.explains_faulty_programs) {
    request.answer = Fail(ECANCELED, "{}", reason);
    return Queue::Turn::kFailed;
  }
  request.why_it_never_runs = driver.Blame("a faulty program shows only as a timeout", reason);
  log::Error("triv2-{}: request {} will not finish: {}", device, request.run.terms.req_id,
             request.why_it_never_runs);
  return Queue::Turn::kStalled;
}

}  // namespace trinity::emul
