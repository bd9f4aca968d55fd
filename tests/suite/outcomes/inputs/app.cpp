// The main program of the generated projects. It needs the CUDA runtime, but no GPU.

extern "C" {
int puts(const char*);
int cudaRuntimeGetVersion(int*);
int host_function(int, int);
}

int main() {
    int version = 0;
    cudaRuntimeGetVersion(&version);
    puts(version >= 13000 ? "CUDA 13" : "CUDA 12");
    return host_function(0, 0);
}
