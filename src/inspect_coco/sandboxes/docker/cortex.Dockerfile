# The default image with Snowflake CLI and the Cortex Code CLI.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}

# In an environment of its own, so that its pins do not bind the task's packages.
RUN UV_TOOL_DIR=/opt/snowflake-cli UV_TOOL_BIN_DIR=/usr/local/bin \
    uv tool install --no-cache --python python snowflake-cli==3.30.0

# The installer writes under HOME. This one is readable by every user, and is nobody's home.
ARG CORTEX_CHANNEL=stable
RUN mkdir /opt/cortex \
    && curl --fail --silent --show-error --location --output /tmp/install.sh \
        https://ai.snowflake.com/static/cc-scripts/install.sh \
    && HOME=/opt/cortex NON_INTERACTIVE=1 sh /tmp/install.sh \
    && rm /tmp/install.sh \
    && chmod -R a+rX /opt/cortex \
    && ln -s /opt/cortex/.local/bin/cortex /usr/local/bin/cortex \
    && HOME=/opt/cortex cortex --version
