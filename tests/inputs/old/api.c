/* Calls that compile with CUDA 12.9, as C and as C++, and that CUDA 13 renamed or gave other parameters. */
#include <cuda.h>
#include <cuda_runtime_api.h>

void renamed(cudaGraph_t graph, cudaGraphNode_t* nodes, cudaStream_t stream, cudaEvent_t event, void* p) {
  size_t size;
  float time;
  double value;
  enum cudaFuncCache cache;
  enum cudaStreamCaptureStatus status;
  struct cudaDeviceProp properties;
  struct cudaMemLocation place = {cudaMemLocationTypeDevice, 0};
  /* Taking their addresses is an error in C too, where a call would be only a warning. */
  (&cudaThreadExit)();
  (&cudaThreadSynchronize)();
  (&cudaThreadSetLimit)(cudaLimitStackSize, 1);
  (&cudaThreadGetLimit)(&size, cudaLimitStackSize);
  (&cudaThreadGetCacheConfig)(&cache);
  (&cudaThreadSetCacheConfig)(cache);
  (&cudaSetDoubleForDevice)(&value);
  (&cudaSetDoubleForHost)(&value);
  (&cudaGetDeviceProperties_v2)(&properties, cudaDevAttrMaxTimelineSemaphoreInteropSupported);
  (&cudaEventElapsedTime_v2)(&time, event, event);
  (&cudaStreamGetCaptureInfo_v2)(stream, &status, 0, &graph, 0, &size);
  (&cudaSignalExternalSemaphoresAsync_v2)(0, 0, CU_TARGET_COMPUTE_101, stream);
  (&cudaWaitExternalSemaphoresAsync_v2)(0, 0, 0, stream);
#ifdef __cplusplus
  cudaStreamGetCaptureInfo_v3(stream, &status, 0, &graph, 0, 0, &size);
  cudaStreamUpdateCaptureDependencies_v2(stream, nodes, (cudaGraphEdgeData*)p, 1, 0);
  cudaMemAdvise_v2(p, 1, cudaMemAdviseSetReadMostly, place);
  cudaMemPrefetchAsync_v2(p, 1, place, 0, stream);
  cudaGraphGetEdges_v2(graph, nodes, nodes, 0, &size);
  cudaGraphNodeGetDependencies_v2(*nodes, nodes, 0, &size);
  cudaGraphNodeGetDependentNodes_v2(*nodes, nodes, 0, &size);
  cudaGraphAddDependencies_v2(graph, nodes, nodes, 0, 1);
  cudaGraphRemoveDependencies_v2(graph, nodes, nodes, 0, 1);
  cudaGraphAddNode_v2(nodes, graph, nodes, 0, 1, 0);
#endif
}

void runtime(cudaGraph_t graph, cudaGraphNode_t* nodes, cudaStream_t stream, void** p, size_t* size) {
  enum cudaStreamCaptureStatus status;
  cudaMemAdvise(p, 1, cudaMemAdviseSetReadMostly,
                0);
  cudaMemPrefetchAsync(p, 1, 0, stream);
  cudaGraphGetEdges(graph, nodes, nodes, size);
  cudaGraphNodeGetDependencies(*nodes, nodes, size);
  cudaGraphNodeGetDependentNodes(*nodes, nodes, size);
  cudaGraphAddDependencies(graph, nodes, nodes, 1);
  cudaGraphRemoveDependencies(graph, nodes, nodes, 1);
  cudaGraphAddNode(nodes, graph, nodes, 1, (struct cudaGraphNodeParams*)p);
  cudaStreamGetCaptureInfo(stream, &status, 0, &graph, 0, size);
  cudaStreamUpdateCaptureDependencies(stream, nodes, *size, 1);
  cudaMemcpyBatchAsync(p, p, size, 1, 0, size, 1, size, stream);
  cudaMemcpy3DBatchAsync(1, 0, size, 0, stream);
}

void driver(CUgraph graph, CUgraphNode* nodes, CUstream stream, CUdeviceptr* p, size_t* size, CUcontext* context) {
  CUstreamCaptureStatus status;
  cuCtxCreate(context, 0, 0);
  (&cuCtxCreate_v2)(context, 0, 0);
  (&cuCtxCreate_v3)(context, 0, 0, 0, 0);
  (&cuStreamGetCaptureInfo_v2)(stream, &status, 0, &graph, 0, size);
  cuMemAdvise(*p, 1, CU_MEM_ADVISE_SET_READ_MOSTLY, 0);
  cuMemPrefetchAsync(*p, 1, 0, stream);
  cuGraphGetEdges(graph, nodes, nodes, size);
  cuGraphNodeGetDependencies(*nodes, nodes, size);
  cuGraphNodeGetDependentNodes(*nodes, nodes, size);
  cuGraphAddDependencies(graph, nodes, nodes, 1);
  cuGraphRemoveDependencies(graph, nodes, nodes, 1);
  cuGraphAddNode(nodes, graph, nodes, 1, (CUgraphNodeParams*)p);
  cuStreamGetCaptureInfo(stream, &status, 0, &graph, 0, size);
  cuStreamUpdateCaptureDependencies(stream, nodes, *size, 1);
  cuMemcpyBatchAsync(p, p, size, 1, 0, size, 1, size, stream);
  cuMemcpy3DBatchAsync(1, 0, size, 0, stream);
}

#ifdef CUDA_11
void before_cuda_12(CUgraph graph, CUgraphExec exec, CUgraphNode* node, void** p) {
  CUgraphExecUpdateResult driver_result;
  enum cudaGraphExecUpdateResult runtime_result;
  cuGetProcAddress("cuInit", p, 11080, 0);
  cuGraphInstantiate(&exec, graph, node, 0, 0);
  cuGraphExecUpdate(exec, graph, node, &driver_result);
  cudaGraphInstantiate(&exec, graph, node, 0, 0);
  cudaGraphExecUpdate(exec, graph, node, &runtime_result);
}
#endif
