//! Functions and constants of CUDA's C APIs that were renamed, or whose parameters changed.
//!
//! The tables come from a comparison of the headers of CUDA 12.4 and 12.9 with those of 13.2 and 13.5, and from
//! NVIDIA's notes on what CUDA 12 changed. Each old call becomes the call that NVIDIA documents as its equal.

use super::mend::{Action, Remedy};
use super::{Evidence, missing};
use crate::base::text::join;
use crate::toolkit::legacy::headers::THREAD_FUNCTIONS;

const RUNTIME: &str = "#include <cuda_runtime_api.h>\n";
/// Projects have a `cuda.h` of their own often enough, so `run::retry` puts the toolkit's path in this macro.
const DRIVER: &str = "#include GPUSHIM_CUDA_H\n";

/// Names that are gone besides the `cudaThread` functions, each with what now stands for it.
const RENAMED: &[(&str, &str)] = &[
    ("CUFFT_INCOMPLETE_PARAMETER_LIST", "((cufftResult)0xA)"),
    ("CUFFT_LICENSE_ERROR", "((cufftResult)0xF)"),
    ("CUFFT_PARSE_ERROR", "((cufftResult)0xC)"),
    ("CUSPARSE_COOMM_ALG1", "CUSPARSE_SPMM_COO_ALG1"),
    ("CUSPARSE_COOMM_ALG2", "CUSPARSE_SPMM_COO_ALG2"),
    ("CUSPARSE_COOMM_ALG3", "CUSPARSE_SPMM_COO_ALG3"),
    ("CUSPARSE_COOMV_ALG", "CUSPARSE_SPMV_COO_ALG1"),
    ("CUSPARSE_CSRMM_ALG1", "CUSPARSE_SPMM_CSR_ALG1"),
    ("CUSPARSE_CSRMV_ALG1", "CUSPARSE_SPMV_CSR_ALG1"),
    ("CUSPARSE_CSRMV_ALG2", "CUSPARSE_SPMV_CSR_ALG2"),
    ("CUSPARSE_MM_ALG_DEFAULT", "CUSPARSE_SPMM_ALG_DEFAULT"),
    ("CUSPARSE_MV_ALG_DEFAULT", "CUSPARSE_SPMV_ALG_DEFAULT"),
    ("CU_TARGET_COMPUTE_101", "CU_TARGET_COMPUTE_110"),
    ("CU_TARGET_COMPUTE_101A", "CU_TARGET_COMPUTE_110A"),
    ("CU_TARGET_COMPUTE_101F", "CU_TARGET_COMPUTE_110F"),
    ("cudaDevAttrMaxTimelineSemaphoreInteropSupported", "cudaDevAttrTimelineSemaphoreInteropSupported"),
    ("cudaEventElapsedTime_v2", "cudaEventElapsedTime"),
    ("cudaGetDeviceProperties_v2", "cudaGetDeviceProperties"),
    ("cudaGraphAddDependencies_v2", "cudaGraphAddDependencies"),
    ("cudaGraphAddNode_v2", "cudaGraphAddNode"),
    ("cudaGraphGetEdges_v2", "cudaGraphGetEdges"),
    ("cudaGraphNodeGetDependencies_v2", "cudaGraphNodeGetDependencies"),
    ("cudaGraphNodeGetDependentNodes_v2", "cudaGraphNodeGetDependentNodes"),
    ("cudaGraphRemoveDependencies_v2", "cudaGraphRemoveDependencies"),
    ("cudaMemAdvise_v2", "cudaMemAdvise"),
    ("cudaMemPrefetchAsync_v2", "cudaMemPrefetchAsync"),
    ("cudaSignalExternalSemaphoresAsync_v2", "cudaSignalExternalSemaphoresAsync"),
    ("cudaStreamGetCaptureInfo_v3", "cudaStreamGetCaptureInfo"),
    ("cudaStreamUpdateCaptureDependencies_v2", "cudaStreamUpdateCaptureDependencies"),
    ("cudaWaitExternalSemaphoresAsync_v2", "cudaWaitExternalSemaphoresAsync"),
];

/// An old function, written in terms of today's.
struct Function {
    name: &'static str,
    /// A default argument, as in `= 0`, is for C++ alone.
    parameters: &'static str,
    body: &'static str,
}

const fn function(name: &'static str, parameters: &'static str, body: &'static str) -> Function {
    Function { name, parameters, body }
}

const RUNTIME_CAPTURE_INFO: &str = "cudaStream_t stream, enum cudaStreamCaptureStatus* status, \
    unsigned long long* id = 0, cudaGraph_t* graph = 0, const cudaGraphNode_t** nodes = 0, size_t* count = 0";
const RUNTIME_CAPTURE_CALL: &str = "return cudaStreamGetCaptureInfo(stream, status, id, graph, nodes, 0, count);";
const DRIVER_CAPTURE_INFO: &str = "CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, \
    CUgraph* graph = 0, const CUgraphNode** nodes = 0, size_t* count = 0";
const DRIVER_CAPTURE_CALL: &str = "return cuStreamGetCaptureInfo(stream, status, id, graph, nodes, 0, count);";

/// Names that are gone, and whose successors take other parameters.
const REMOVED: &[Function] = &[
    function("cuCtxCreate_v2", "CUcontext* context, unsigned flags, CUdevice device", CREATE_CONTEXT),
    function(
        "cuCtxCreate_v3",
        "CUcontext* context, CUexecAffinityParam* affinities, int count, unsigned flags, CUdevice device",
        "CUctxCreateParams wanted = {affinities, count, 0}; \
         return cuCtxCreate(context, count ? &wanted : 0, flags, device);",
    ),
    function("cuStreamGetCaptureInfo_v2", DRIVER_CAPTURE_INFO, DRIVER_CAPTURE_CALL),
    // These two converted a double for GPUs that had none, and have done nothing since CUDA 7.5.
    function("cudaSetDoubleForDevice", "double* value", "(void)value; return cudaSuccess;"),
    function("cudaSetDoubleForHost", "double* value", "(void)value; return cudaSuccess;"),
    function("cudaStreamGetCaptureInfo_v2", RUNTIME_CAPTURE_INFO, RUNTIME_CAPTURE_CALL),
];

const CREATE_CONTEXT: &str = "return cuCtxCreate(context, 0, flags, device);";

/// Names that are still there with other parameters. `PLACE` makes the location that the device number stood for.
const CHANGED: &[Function] = &[
    function("cuCtxCreate", "CUcontext* context, unsigned flags, CUdevice device", CREATE_CONTEXT),
    function(
        "cuGetProcAddress",
        "const char* symbol, void** address, int version, cuuint64_t flags",
        "CUresult status = cuGetProcAddress(symbol, address, version, flags, 0); \
         return status == CUDA_SUCCESS && !*address ? CUDA_ERROR_NOT_FOUND : status;",
    ),
    function(
        "cuGraphAddDependencies",
        "CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count",
        "return cuGraphAddDependencies(graph, from, to, 0, count);",
    ),
    function(
        "cuGraphAddNode",
        "CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, CUgraphNodeParams* what",
        "return cuGraphAddNode(node, graph, after, 0, count, what);",
    ),
    function(
        "cuGraphExecUpdate",
        "CUgraphExec exec, CUgraph graph, CUgraphNode* blamed, CUgraphExecUpdateResult* result",
        "CUgraphExecUpdateResultInfo info = {CU_GRAPH_EXEC_UPDATE_ERROR, 0, 0}; \
         CUresult status = cuGraphExecUpdate(exec, graph, &info); \
         if (blamed) *blamed = info.errorNode; \
         if (result) *result = info.result; \
         return status;",
    ),
    function(
        "cuGraphGetEdges",
        "CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count",
        "return cuGraphGetEdges(graph, from, to, 0, count);",
    ),
    function(
        "cuGraphInstantiate",
        "CUgraphExec* exec, CUgraph graph, CUgraphNode* blamed, char* log, size_t size",
        "if (blamed) *blamed = 0; if (log && size) *log = 0; return cuGraphInstantiateWithFlags(exec, graph, 0);",
    ),
    function(
        "cuGraphNodeGetDependencies",
        "CUgraphNode node, CUgraphNode* nodes, size_t* count",
        "return cuGraphNodeGetDependencies(node, nodes, 0, count);",
    ),
    function(
        "cuGraphNodeGetDependentNodes",
        "CUgraphNode node, CUgraphNode* nodes, size_t* count",
        "return cuGraphNodeGetDependentNodes(node, nodes, 0, count);",
    ),
    function(
        "cuGraphRemoveDependencies",
        "CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count",
        "return cuGraphRemoveDependencies(graph, from, to, 0, count);",
    ),
    function(
        "cuMemAdvise",
        "CUdeviceptr memory, size_t size, CUmem_advise advice, CUdevice device",
        "PLACE return cuMemAdvise(memory, size, advice, place);",
    ),
    function(
        "cuMemPrefetchAsync",
        "CUdeviceptr memory, size_t size, CUdevice device, CUstream stream",
        "PLACE return cuMemPrefetchAsync(memory, size, place, 0, stream);",
    ),
    // An index of SIZE_MAX meant that a failure belongs to no particular copy, which is all that CUDA 13 can tell.
    function(
        "cuMemcpy3DBatchAsync",
        "size_t count, CUDA_MEMCPY3D_BATCH_OP* copies, size_t* failed, unsigned long long flags, CUstream stream",
        "if (failed) *failed = (size_t)-1; return cuMemcpy3DBatchAsync(count, copies, flags, stream);",
    ),
    function(
        "cuMemcpyBatchAsync",
        "CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count, CUmemcpyAttributes* attributes, \
         size_t* starts, size_t groups, size_t* failed, CUstream stream",
        "if (failed) *failed = (size_t)-1; \
         return cuMemcpyBatchAsync(to, from, sizes, count, attributes, starts, groups, stream);",
    ),
    function("cuStreamGetCaptureInfo", DRIVER_CAPTURE_INFO, DRIVER_CAPTURE_CALL),
    function(
        "cuStreamUpdateCaptureDependencies",
        "CUstream stream, CUgraphNode* nodes, size_t count, unsigned flags",
        "return cuStreamUpdateCaptureDependencies(stream, nodes, (const CUgraphEdgeData*)0, count, flags);",
    ),
    function(
        "cudaGraphAddDependencies",
        "cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count",
        "return cudaGraphAddDependencies(graph, from, to, 0, count);",
    ),
    function(
        "cudaGraphAddNode",
        "cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, \
         struct cudaGraphNodeParams* what",
        "return cudaGraphAddNode(node, graph, after, 0, count, what);",
    ),
    function(
        "cudaGraphExecUpdate",
        "cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphNode_t* blamed, enum cudaGraphExecUpdateResult* result",
        "cudaGraphExecUpdateResultInfo info = {cudaGraphExecUpdateError, 0, 0}; \
         cudaError_t status = cudaGraphExecUpdate(exec, graph, &info); \
         if (blamed) *blamed = info.errorNode; \
         if (result) *result = info.result; \
         return status;",
    ),
    function(
        "cudaGraphGetEdges",
        "cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to, size_t* count",
        "return cudaGraphGetEdges(graph, from, to, 0, count);",
    ),
    function(
        "cudaGraphInstantiate",
        "cudaGraphExec_t* exec, cudaGraph_t graph, cudaGraphNode_t* blamed, char* log, size_t size",
        "if (blamed) *blamed = 0; if (log && size) *log = 0; return cudaGraphInstantiateWithFlags(exec, graph, 0);",
    ),
    function(
        "cudaGraphNodeGetDependencies",
        "cudaGraphNode_t node, cudaGraphNode_t* nodes, size_t* count",
        "return cudaGraphNodeGetDependencies(node, nodes, 0, count);",
    ),
    function(
        "cudaGraphNodeGetDependentNodes",
        "cudaGraphNode_t node, cudaGraphNode_t* nodes, size_t* count",
        "return cudaGraphNodeGetDependentNodes(node, nodes, 0, count);",
    ),
    function(
        "cudaGraphRemoveDependencies",
        "cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count",
        "return cudaGraphRemoveDependencies(graph, from, to, 0, count);",
    ),
    function(
        "cudaMemAdvise",
        "const void* memory, size_t size, enum cudaMemoryAdvise advice, int device",
        "PLACE return cudaMemAdvise(memory, size, advice, place);",
    ),
    function(
        "cudaMemPrefetchAsync",
        "const void* memory, size_t size, int device, cudaStream_t stream = 0",
        "PLACE return cudaMemPrefetchAsync(memory, size, place, 0, stream);",
    ),
    function(
        "cudaMemcpy3DBatchAsync",
        "size_t count, struct cudaMemcpy3DBatchOp* copies, size_t* failed, unsigned long long flags, \
         cudaStream_t stream",
        "if (failed) *failed = (size_t)-1; return cudaMemcpy3DBatchAsync(count, copies, flags, stream);",
    ),
    function(
        "cudaMemcpyBatchAsync",
        "void** to, void** from, size_t* sizes, size_t count, struct cudaMemcpyAttributes* attributes, \
         size_t* starts, size_t groups, size_t* failed, cudaStream_t stream",
        "if (failed) *failed = (size_t)-1; return cudaMemcpyBatchAsync((void* const*)to, (const void* const*)from, \
         (const size_t*)sizes, count, attributes, starts, groups, stream);",
    ),
    function("cudaStreamGetCaptureInfo", RUNTIME_CAPTURE_INFO, RUNTIME_CAPTURE_CALL),
    function(
        "cudaStreamUpdateCaptureDependencies",
        "cudaStream_t stream, cudaGraphNode_t* nodes, size_t count, unsigned flags = 0",
        "return cudaStreamUpdateCaptureDependencies(stream, nodes, (const cudaGraphEdgeData*)0, count, flags);",
    ),
];

/// CUDA 13 changed every function in `CHANGED` but these.
const CHANGED_IN_12: [&str; 5] =
    ["cuGetProcAddress", "cuGraphExecUpdate", "cuGraphInstantiate", "cudaGraphExecUpdate", "cudaGraphInstantiate"];

/// Device -1 stood for the host, as `cudaCpuDeviceId` or `CU_DEVICE_CPU`.
const RUNTIME_PLACE: &str = "struct cudaMemLocation place; \
    place.type = device == -1 ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice; \
    place.id = device == -1 ? 0 : device;";
const DRIVER_PLACE: &str = "CUmemLocation place; \
    place.type = device == -1 ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE; \
    place.id = device == -1 ? 0 : device;";

/// What `__CUDACC_VER__` was until CUDA 9 turned it into a string that tells of its removal.
const VERSION_NUMBER: &str = "(__CUDACC_VER_MAJOR__ * 10000 + __CUDACC_VER_MINOR__ * 100 + __CUDACC_VER_BUILD__ % 100)";

impl Function {
    /// Its C or C++ definition under the name `defined_as`, with `prefix` before it.
    fn definition(&self, defined_as: &str, prefix: &str, is_c: bool) -> String {
        let (include, status, place) = if self.name.starts_with("cuda") {
            (RUNTIME, "cudaError_t", RUNTIME_PLACE)
        } else {
            (DRIVER, "CUresult", DRIVER_PLACE)
        };
        let parameters = if is_c { self.parameters.replace(" = 0", "") } else { self.parameters.into() };
        let body = self.body.replace("PLACE", place);
        format!("{include}{prefix}static __inline__ {status} {defined_as}({parameters}) {{ {body} }}\n")
    }

    /// What makes a call with the old parameters compile beside the toolkit's own function of this name.
    fn actions(&self, is_c: bool) -> Vec<Action> {
        if is_c {
            let own_name = format!("gpushim_{}", self.name);
            let definition = Action::Prepend(self.definition(&own_name, "", true));
            return vec![definition, Action::Substitute { name: self.name.into(), value: own_name }];
        }
        // A template loses a tie with the toolkit's own function, so a call that fits both keeps its meaning.
        let prefix = "#if __cplusplus >= 201103L\ntemplate <typename = void>\n#endif\n";
        vec![Action::Prepend(self.definition(self.name, prefix, false))]
    }
}

pub fn renamed(evidence: &Evidence) -> Vec<Remedy> {
    let situation = evidence.situation;
    if situation.cuda.is_none() {
        return Vec::new();
    }
    let toolkit = situation.toolkit();
    if evidence.error.message.contains("__CUDACC_VER__ is no longer supported") {
        let notice = format!("supplied __CUDACC_VER__, which {toolkit} no longer defines as a number");
        let action = Action::Substitute { name: "__CUDACC_VER__".into(), value: VERSION_NUMBER.into() };
        return vec![Remedy::mend(action, notice)];
    }
    let mut remedies = Vec::new();
    for found in missing::names(evidence.error).iter().filter(|found| found.scope.is_empty()) {
        let name = found.name.as_str();
        if let Some(function) = THREAD_FUNCTIONS.iter().find(|function| function.name == name) {
            let text = format!("{RUNTIME}{}", function.definition("static __inline__"));
            let notice = format!("using {} for {name}, which {toolkit} no longer has", function.successor);
            remedies.push(Remedy::mend(Action::Prepend(text), notice));
        } else if let Some(function) = name.strip_prefix("PFN_").filter(|function| is_unversioned(function, evidence)) {
            // This is the type of what `cuGetProcAddress` returns today, so a call with old parameters still fails.
            let action = Action::Substitute { name: name.into(), value: format!("__typeof__(&{function})") };
            let notice = format!("supplied the PFN_ types with no version, which {toolkit} no longer has");
            remedies.push(Remedy::mend(action, notice));
        } else if let Some((_, successor)) = RENAMED.iter().find(|(old, _)| *old == name) {
            let action = Action::Substitute { name: name.into(), value: successor.to_string() };
            let notice = format!("using {successor} for {name}, which {toolkit} no longer has");
            remedies.push(Remedy::mend(action, notice));
        } else if let Some(function) = REMOVED.iter().find(|function| function.name == name) {
            let text = function.definition(name, "", situation.is_c);
            let notice = format!("supplied {name}, which {toolkit} no longer has");
            remedies.push(Remedy::mend(Action::Prepend(text), notice));
        }
    }
    remedies
}

/// Until CUDA 13, `cudaTypedefs.h` had a name such as `PFN_cuInit` beside each `PFN_cuInit_v2000`.
fn is_unversioned(function: &str, evidence: &Evidence) -> bool {
    evidence.situation.is_cuda_at_least(13) && function.starts_with("cu") && !function.contains('_')
}

/// nvcc's front end blames an argument and does not name the function, so the name is looked for in the source.
pub fn old_signature(evidence: &Evidence) -> Vec<Remedy> {
    let (error, situation) = (evidence.error, evidence.situation);
    let is_about_a_call = ["argument", "convert", "conversion", "no matching function"];
    if !situation.is_cuda_at_least(12) || !is_about_a_call.iter().any(|word| error.message.contains(word)) {
        return Vec::new();
    }
    let text = format!("{}\n{}\n{}", error.message, error.detail, join(&error.source_lines, "\n"));
    // The driver's functions are macros for versioned names, such as `cuCtxCreate_v4`.
    let called: Vec<_> = missing::identifiers(&text).filter_map(|word| word.split('_').next()).collect();
    let mut remedies = Vec::new();
    for function in CHANGED.iter().filter(|function| called.contains(&function.name)) {
        if CHANGED_IN_12.contains(&function.name) || situation.is_cuda_at_least(13) {
            let notice = format!("adapted the old parameters of {} to {}'s", function.name, situation.toolkit());
            remedies.extend(function.actions(situation.is_c).into_iter().map(|action| Remedy::mend(action, &notice)));
        }
    }
    remedies
}

/// Before CUDA 8, NVIDIA's programming guide told projects to write `atomicAdd` for doubles themselves. With the
/// toolkit's header left out, such a project gets the function that it wrote.
pub fn own_atomic_add(evidence: &Evidence) -> Vec<Remedy> {
    if !evidence.error.message.contains("'atomicAdd(double *, double)' has already been defined") {
        return Vec::new();
    }
    let notice = "left out the toolkit's atomicAdd for double, since the project defines its own";
    vec![Remedy::mend(Action::Define("__SM_60_ATOMIC_FUNCTIONS_H__".into()), notice)]
}

/// Whether CUDA 13 has no function or constant of this name, and a mend can supply it.
pub fn is_gone(name: &str) -> bool {
    THREAD_FUNCTIONS.iter().any(|old| old.name == name)
        || RENAMED.iter().any(|(old, _)| *old == name)
        || REMOVED.iter().any(|old| old.name == name)
}

/// How many parameters this function had in CUDA 12, if CUDA 13 changed them.
pub fn old_parameter_count(name: &str) -> Option<usize> {
    let function = CHANGED.iter().find(|function| function.name == name && !CHANGED_IN_12.contains(&name))?;
    Some(function.parameters.split(',').count())
}
