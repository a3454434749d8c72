# Lists the devices and libraries that gpubase finds, and says whether NVRTC compiles.
report <- gpubase::gpu_sitrep()
writeLines(paste("device", report$devices$id))
writeLines(paste0(report$findings$component, ": ", report$findings$detail))
if ("cuda:0" %in% report$devices$id && !is.na(gpubase:::cpp_compile_for_cuda("", 90))) {
  writeLines("compiled")
}
