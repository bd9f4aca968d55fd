// Definitions for the names that CCCL 3 removed, in terms of their successors. `cccl.rs` cuts this file at each
// "//:" line, and puts only the section that a source needs inside the library's namespace.

//: cub::Equality
#include <cuda/std/functional>
using Equality = ::cuda::std::equal_to<>;

//: cub::Inequality
#include <cuda/std/functional>
using Inequality = ::cuda::std::not_equal_to<>;

//: cub::Sum
#include <cuda/std/functional>
using Sum = ::cuda::std::plus<>;

//: cub::Difference
#include <cuda/std/functional>
using Difference = ::cuda::std::minus<>;

//: cub::Division
#include <cuda/std/functional>
using Division = ::cuda::std::divides<>;

//: cub::Max
#include <cuda/std/type_traits>
// cuda::maximum would drop a NaN, which this passes on from its first argument.
struct Max {
  template <typename A, typename B>
  __host__ __device__ constexpr ::cuda::std::common_type_t<A, B> operator()(A&& a, B&& b) const {
    return b > a ? b : a;
  }
};

//: cub::Min
#include <cuda/std/type_traits>
// cuda::minimum would drop a NaN, which this passes on from its first argument.
struct Min {
  template <typename A, typename B>
  __host__ __device__ constexpr ::cuda::std::common_type_t<A, B> operator()(A&& a, B&& b) const {
    return b < a ? b : a;
  }
};

//: cub::max
template <typename A, typename B>
__host__ __device__ constexpr auto max(A a, B b) { return a < b ? b : a; }

//: cub::min
template <typename A, typename B>
__host__ __device__ constexpr auto min(A a, B b) { return a < b ? a : b; }

//: cub::Swap
#include <cuda/std/utility>
template <typename T>
__host__ __device__ void Swap(T& a, T& b) { ::cuda::std::swap(a, b); }

//: cub::DivideAndRoundUp
template <typename N, typename D>
__host__ __device__ constexpr N DivideAndRoundUp(N n, D d) { return static_cast<N>(n / d + (n % d != 0)); }

//: cub::Int2Type
#include <cuda/std/type_traits>
template <int N>
struct Int2Type : ::cuda::std::integral_constant<int, N> { enum { VALUE = N }; };

//: cub::If
#include <cuda/std/type_traits>
template <bool Condition, typename Then, typename Else>
struct If { using Type = ::cuda::std::conditional_t<Condition, Then, Else>; };

//: cub::Equals
#include <cuda/std/type_traits>
template <typename A, typename B>
struct Equals { enum { VALUE = ::cuda::std::is_same<A, B>::value, NEGATE = !VALUE }; };

//: cub::PowerOfTwo
template <int N>
struct PowerOfTwo { enum { VALUE = (N & (N - 1)) == 0 }; };

//: cub::ArrayWrapper
template <typename T, int N>
struct ArrayWrapper { T array[N]; };

//: cub::FpLimits
#include <cuda/std/limits>
template <typename T>
struct FpLimits {
  __host__ __device__ static T Max() { return ::cuda::std::numeric_limits<T>::max(); }
  __host__ __device__ static T Lowest() { return ::cuda::std::numeric_limits<T>::lowest(); }
  static_assert(::cuda::std::numeric_limits<T>::is_specialized, "cuda::std::numeric_limits does not know this type");
};

//: cub::Mutex
#include <mutex>
struct Mutex {
  ::std::mutex mtx;
  void Lock() { mtx.lock(); }
  void Unlock() { mtx.unlock(); }
};

//: cub::ConstantInputIterator
#include <thrust/iterator/constant_iterator.h>
template <typename Value, typename Offset = ::cuda::std::ptrdiff_t>
using ConstantInputIterator = THRUST_NS_QUALIFIER::constant_iterator<Value, Offset>;

//: cub::CountingInputIterator
#include <thrust/iterator/counting_iterator.h>
template <typename Value, typename Offset = ::cuda::std::ptrdiff_t>
using CountingInputIterator = THRUST_NS_QUALIFIER::
    counting_iterator<Value, THRUST_NS_QUALIFIER::use_default, THRUST_NS_QUALIFIER::use_default, Offset>;

//: cub::DiscardOutputIterator
#include <thrust/iterator/discard_iterator.h>
template <typename Offset = ::cuda::std::ptrdiff_t>
using DiscardOutputIterator = THRUST_NS_QUALIFIER::discard_iterator<>;

//: cub::TransformInputIterator
#include <thrust/iterator/transform_iterator.h>
template <typename Value, typename Conversion, typename Input, typename Offset = ::cuda::std::ptrdiff_t>
using TransformInputIterator = THRUST_NS_QUALIFIER::transform_iterator<Conversion, Input, Value, Value>;

//: cub::LaneId
#include <cuda/ptx>
__device__ inline unsigned LaneId() { return ::cuda::ptx::get_sreg_laneid(); }

//: cub::WarpId
#include <cuda/ptx>
__device__ inline unsigned WarpId() { return ::cuda::ptx::get_sreg_warpid(); }

//: cub::LaneMaskLt
#include <cuda/ptx>
__device__ inline unsigned LaneMaskLt() { return ::cuda::ptx::get_sreg_lanemask_lt(); }

//: cub::LaneMaskLe
#include <cuda/ptx>
__device__ inline unsigned LaneMaskLe() { return ::cuda::ptx::get_sreg_lanemask_le(); }

//: cub::LaneMaskGt
#include <cuda/ptx>
__device__ inline unsigned LaneMaskGt() { return ::cuda::ptx::get_sreg_lanemask_gt(); }

//: cub::LaneMaskGe
#include <cuda/ptx>
__device__ inline unsigned LaneMaskGe() { return ::cuda::ptx::get_sreg_lanemask_ge(); }

//: cub::CTA_SYNC
__device__ inline void CTA_SYNC() { __syncthreads(); }

//: cub::CTA_SYNC_AND
__device__ inline int CTA_SYNC_AND(int condition) { return __syncthreads_and(condition); }

//: cub::CTA_SYNC_OR
__device__ inline int CTA_SYNC_OR(int condition) { return __syncthreads_or(condition); }

//: cub::WARP_SYNC
__device__ inline void WARP_SYNC(unsigned lanes) { __syncwarp(lanes); }

//: cub::WARP_ANY
__device__ inline int WARP_ANY(int condition, unsigned lanes) { return __any_sync(lanes, condition); }

//: cub::WARP_ALL
__device__ inline int WARP_ALL(int condition, unsigned lanes) { return __all_sync(lanes, condition); }

//: cub::WARP_BALLOT
__device__ inline int WARP_BALLOT(int condition, unsigned lanes) { return __ballot_sync(lanes, condition); }

//: cub::SHFL_IDX_SYNC
__device__ inline unsigned SHFL_IDX_SYNC(unsigned word, int from, unsigned lanes) {
  return __shfl_sync(lanes, word, from);
}

//: cub::SHL_ADD
__device__ inline unsigned SHL_ADD(unsigned x, unsigned shift, unsigned more) { return (x << shift) + more; }

//: cub::SHR_ADD
__device__ inline unsigned SHR_ADD(unsigned x, unsigned shift, unsigned more) { return (x >> shift) + more; }

//: cub::IADD3
__device__ inline unsigned IADD3(unsigned x, unsigned y, unsigned z) { return x + y + z; }

//: cub::BFI
__device__ inline void BFI(unsigned& result, unsigned into, unsigned bits, unsigned start, unsigned count) {
  asm("bfi.b32 %0, %2, %1, %3, %4;" : "=r"(result) : "r"(into), "r"(bits), "r"(start), "r"(count));
}

//: cub::PRMT
__device__ inline int PRMT(unsigned low, unsigned high, unsigned selector) {
  int bytes;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(low), "r"(high), "r"(selector));
  return bytes;
}

//: cub::FMUL_RZ
__device__ inline float FMUL_RZ(float a, float b) { return __fmul_rz(a, b); }

//: cub::FFMA_RZ
__device__ inline float FFMA_RZ(float a, float b, float c) { return __fmaf_rz(a, b, c); }

//: cub::ThreadTrap
__device__ inline void ThreadTrap() { __trap(); }

//: CUB_MAX
#define CUB_MAX(first, second) ((second) > (first) ? (second) : (first))

//: CUB_MIN
#define CUB_MIN(first, second) ((second) < (first) ? (second) : (first))

//: CUB_QUOTIENT_FLOOR
#define CUB_QUOTIENT_FLOOR(value, step) ((value) / (step))

//: CUB_QUOTIENT_CEILING
#define CUB_QUOTIENT_CEILING(value, step) (((value) + (step) - 1) / (step))

//: CUB_ROUND_DOWN_NEAREST
#define CUB_ROUND_DOWN_NEAREST(value, step) ((value) / (step) * step)

//: CUB_ROUND_UP_NEAREST
#define CUB_ROUND_UP_NEAREST(value, step) (((value) + (step) - 1) / (step) * step)

//: THRUST_HOST_DEVICE
#include <cuda_runtime_api.h>
#define THRUST_HOST_DEVICE __host__ __device__

//: __thrust_exec_check_disable__
#include <cuda/std/version>
#define __thrust_exec_check_disable__ _CCCL_EXEC_CHECK_DISABLE

//: THRUST_NODISCARD
#define THRUST_NODISCARD [[nodiscard]]

//: THRUST_INLINE_CONSTANT
#define THRUST_INLINE_CONSTANT inline constexpr

//: THRUST_INLINE_INTEGRAL_MEMBER_CONSTANT
#define THRUST_INLINE_INTEGRAL_MEMBER_CONSTANT static constexpr

//: thrust::unary_function
template <typename Argument, typename Result>
struct unary_function {
  using argument_type = Argument;
  using result_type = Result;
};

//: thrust::binary_function
template <typename First, typename Second, typename Result>
struct binary_function {
  using first_argument_type = First;
  using second_argument_type = Second;
  using result_type = Result;
};

//: thrust::identity
#include <cuda/std/functional>
// Unlike cuda::std::identity, this one converts its argument to T.
template <typename T = void>
struct identity {
  using argument_type = T;
  using result_type = T;
  __host__ __device__ constexpr const T& operator()(const T& value) const { return value; }
  __host__ __device__ constexpr T& operator()(T& value) const { return value; }
  __host__ __device__ constexpr T operator()(T&& value) const { return static_cast<T&&>(value); }
};
template <>
struct identity<void> : ::cuda::std::identity {};

//: thrust::not1
#include <cuda/std/functional>
template <typename Predicate>
__host__ __device__ auto not1(const Predicate& predicate) { return ::cuda::std::not_fn(predicate); }

//: thrust::not2
#include <cuda/std/functional>
template <typename Predicate>
__host__ __device__ auto not2(const Predicate& predicate) { return ::cuda::std::not_fn(predicate); }

//: thrust::numeric_limits
#include <cuda/std/limits>
using ::cuda::std::numeric_limits;

//: thrust::optional
#include <cuda/std/optional>
using ::cuda::std::optional;

//: thrust::nullopt
#include <cuda/std/optional>
using ::cuda::std::nullopt;

//: thrust::nullopt_t
#include <cuda/std/optional>
using ::cuda::std::nullopt_t;

//: thrust::make_optional
#include <cuda/std/optional>
using ::cuda::std::make_optional;

//: thrust::remove_cvref
#include <cuda/std/type_traits>
using ::cuda::std::remove_cvref;

//: thrust::remove_cvref_t
#include <cuda/std/type_traits>
using ::cuda::std::remove_cvref_t;

//: thrust::void_t
#include <cuda/std/type_traits>
using ::cuda::std::void_t;

//: thrust::conjunction_value
#include <cuda/std/type_traits>
template <bool... Values>
using conjunction_value = ::cuda::std::bool_constant<(Values && ...)>;

//: thrust::conjunction_value_v
template <bool... Values>
inline constexpr bool conjunction_value_v = (Values && ...);

//: thrust::disjunction_value
#include <cuda/std/type_traits>
template <bool... Values>
using disjunction_value = ::cuda::std::bool_constant<(Values || ...)>;

//: thrust::disjunction_value_v
template <bool... Values>
inline constexpr bool disjunction_value_v = (Values || ...);

//: thrust::negation_value
#include <cuda/std/type_traits>
template <bool Value>
using negation_value = ::cuda::std::bool_constant<!Value>;

//: thrust::negation_value_v
template <bool Value>
inline constexpr bool negation_value_v = !Value;
