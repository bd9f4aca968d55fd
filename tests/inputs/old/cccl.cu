// Uses what CCCL 3 removed. The host side prints values, which must be those that CCCL 2 gives.
#include <cub/host/mutex.cuh>
#include <cub/iterator/constant_input_iterator.cuh>
#include <cub/iterator/counting_input_iterator.cuh>
#include <cub/iterator/discard_output_iterator.cuh>
#include <cub/iterator/transform_input_iterator.cuh>
#include <cub/thread/thread_operators.cuh>
#include <cub/thread/thread_sort.cuh>
#include <cub/util_math.cuh>
#include <cub/util_ptx.cuh>
#include <thrust/functional.h>
#include <thrust/limits.h>
#include <thrust/optional.h>
#include <thrust/type_traits/logical_metafunctions.h>
#include <thrust/type_traits/remove_cvref.h>
#include <thrust/type_traits/void_t.h>

#include <cstdio>

struct Half : thrust::unary_function<int, float> {
  __host__ __device__ float operator()(int value) const { return value / 2.0f; }
};
struct Unused : thrust::binary_function<int, int, int> {};

__global__ void device_side(unsigned* v, float* f) {
  v[0] = cub::LaneId() + cub::WarpId() + cub::LaneMaskLt() + cub::LaneMaskLe() + cub::LaneMaskGt() + cub::LaneMaskGe();
  cub::CTA_SYNC();
  cub::WARP_SYNC(v[1]);
  v[1] = cub::CTA_SYNC_AND(v[0]) + cub::CTA_SYNC_OR(v[0]) + cub::SHFL_IDX_SYNC(v[0], 1, v[2]);
  v[2] = cub::WARP_ANY(v[0], v[1]) + cub::WARP_ALL(v[0], v[1]) + cub::WARP_BALLOT(v[0], v[1]);
  v[3] = cub::SHL_ADD(v[0], 1, 2) + cub::SHR_ADD(v[0], 1, 2) + cub::IADD3(v[0], v[1], 2) + cub::PRMT(v[0], v[1], v[2]);
  cub::BFI(v[4], v[0], v[1], 4, 8);
  cub::Swap(v[5], v[6]);
  *f = cub::FMUL_RZ(f[1], f[2]) + cub::FFMA_RZ(f[1], f[2], f[3]) + cub::FpLimits<float>::Lowest();
  if (*f == 1) cub::ThreadTrap();
}

static_assert(thrust::conjunction_value<true>::value && thrust::disjunction_value_v<false, true>, "");
static_assert(thrust::negation_value<false>::value && thrust::negation_value_v<false>, "");
static_assert(cub::Int2Type<3>::VALUE == 3 && cub::PowerOfTwo<8>::VALUE && !cub::PowerOfTwo<6>::VALUE, "");

int main() {
  printf("%d %d %d %d %d ", cub::Sum()(7, 2), cub::Difference()(7, 2), cub::Division()(7, 2), cub::Max()(7, 2),
         cub::Min()(7, 2));
  printf("%d %d %d %d ", cub::Equality()(7, 2), cub::Inequality()(7, 2), CUB_MAX(7, 2), CUB_MIN(7, 2));
  printf("%d %d %d ", CUB_QUOTIENT_FLOOR(7, 2), CUB_QUOTIENT_CEILING(7, 2), cub::DivideAndRoundUp(7, 2));
  printf("%d %d ", CUB_ROUND_UP_NEAREST(7, 2), CUB_ROUND_DOWN_NEAREST(7, 2));

  cub::CountingInputIterator<int> numbers(5);
  cub::TransformInputIterator<int, Half, decltype(numbers)> halves(numbers, Half());
  cub::DiscardOutputIterator<> nowhere;
  *nowhere = 1;
  thrust::optional<thrust::remove_cvref_t<const int&>> nothing = thrust::nullopt;
  printf("%d %d %d ", cub::ConstantInputIterator<int>(4)[9], halves[2], thrust::identity<int>()(2.9));
  printf("%d %d\n", nothing.value_or(1), thrust::numeric_limits<signed char>::max());
}
