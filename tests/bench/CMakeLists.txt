add_test(NAME race COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/bench
                           ${MILLRACE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/race_test.py)
