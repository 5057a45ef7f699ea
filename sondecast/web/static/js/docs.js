// Swagger UI on this server's own description. It would otherwise send that to an online validator.

SwaggerUIBundle({ url: "openapi.json", dom_id: "#reference", validatorUrl: null, tryItOutEnabled: true });
