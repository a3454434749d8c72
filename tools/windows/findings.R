# Lists the devices and libraries that gpubase finds. The stand-ins can run no kernel, so no device
# is opened.
ids <- vapply(gpubase:::cpp_devices(), `[[`, "", "id")
writeLines(paste("device", ids))
for (found in gpubase:::cpp_findings()) writeLines(paste0(found$component, ": ", found$detail))
if (ids[[1]] == "cuda:0" && !is.na(gpubase:::cpp_compile_for_cuda("", 90))) writeLines("compiled")
