#include "emul/sim/reference/numbers.h"

namespace trinity::sim {

template <class Number>
void LoadNumbers(model::NumberType type, const uint8_t* array, model::Spread spread, Interval batch,
                 Numbers<Number>& numbers) {
  model::WithNumberType(type, [&]<class Stored>(Stored) {
    size_t source = spread.Source(batch.begin);
    if (spread.repeat == 1 && spread.period - source >= batch.size()) {
      for (size_t i = 0; i < batch.size(); ++i) {
        numbers[i] = Cast<Number>(LoadAt<Stored>(array, source + i));
      }
      return;
    }
    size_t given = batch.begin % spread.repeat;
    for (size_t i = 0; i < batch.size(); ++i) {
      numbers[i] = Cast<Number>(LoadAt<Stored>(array, source));
      if (++given < spread.repeat) continue;
      given = 0;
      if (++source == spread.period) source = 0;
    }
  });
}

template <class Number>
void StoreNumbers(model::NumberType type, uint8_t* array, Interval batch,
                  const Numbers<Number>& numbers) {
  model::WithNumberType(type, [=, &numbers]<class Stored>(Stored) {
    for (size_t i = 0; i < batch.size(); ++i) {
      StoreAt(array, batch.begin + i, Cast<Stored>(Canonical(numbers[i])));
    }
  });
}

using model::NumberType;
using model::Spread;
template void LoadNumbers(NumberType, const uint8_t*, Spread, Interval, Numbers<int32_t>&);
template void LoadNumbers(NumberType, const uint8_t*, Spread, Interval, Numbers<int64_t>&);
template void LoadNumbers(NumberType, const uint8_t*, Spread, Interval, Numbers<float>&);
template void StoreNumbers(NumberType, uint8_t*, Interval, const Numbers<int32_t>&);
template void StoreNumbers(NumberType, uint8_t*, Interval, const Numbers<int64_t>&);
template void StoreNumbers(NumberType, uint8_t*, Interval, const Numbers<float>&);

}  // namespace trinity::sim
